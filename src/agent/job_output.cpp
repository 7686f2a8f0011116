#include "agent/job_output.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "formats/text/numbers.h"
#include "formats/text/path_hints.h"
#include "formats/text/strings.h"

namespace yg::agent {
namespace {

constexpr double kKeptSeconds = 24 * 3600;
// Until then its writer is taken to have it open, so removing it would free nothing.
constexpr double kInUseSeconds = 600;

bool is_growing(const JobFile& file) { return file.path.ends_with(".jsonl"); }

bool is_unfinished(const JobFile& file) { return text::file_name(file.path).starts_with('.'); }

// From a folder "job-<id>", in which the id is percent-encoded.
std::string job_of(const JobFile& file) {
  const std::string path = '/' + file.path;
  std::string_view rest = text::after(path, "/job-");
  if (!text::contains(rest, "/")) return {};
  std::string job;
  while (rest.front() != '/') {
    const auto byte =
        rest.front() == '%' ? text::to_integer<uint8_t>(rest.substr(1, 2), 16) : std::nullopt;
    job += byte ? static_cast<char>(*byte) : rest.front();
    rest.remove_prefix(byte ? 3 : 1);
  }
  return job;
}

}  // namespace

void JobOutput::forward(Uplink& uplink, Time now) {
  JobFolder::Listing listing = folder_.list(now - kKeptSeconds);
  if (std::exchange(was_whole_, listing.is_whole) && !listing.is_whole) {
    log_(fmt::format("jobs' folder has over {} entries, and the rest wait until some are removed",
                     JobFolder::kMostEntries));
  }
  std::vector<JobFile>& files = listing.files;
  for (const JobFile& file : files) {
    uint64_t& position = progress_.positions[file.identity];
    // It was written anew.
    if (position > file.size || (position < file.size && !is_growing(file))) position = 0;
  }
  std::ranges::rotate(files, std::ranges::upper_bound(files, last_served_, {}, &JobFile::path));
  for (uint64_t spent = 0; spent < kBytesInRound;) {
    const uint64_t bytes = serve_each(files, kBytesInRound - spent, uplink);
    if (bytes == 0) break;
    spent += bytes;
  }
  clean_up(std::move(listing), now);
}

uint64_t JobOutput::serve_each(std::span<const JobFile> files, uint64_t allowance, Uplink& uplink) {
  // So that many small files are limited too.
  constexpr uint64_t kLeastCost = 32 << 10;
  uint64_t spent = 0;
  Bundle bundle;
  for (const JobFile& file : files) {
    if (is_unfinished(file) || progress_.positions[file.identity] == file.size) continue;
    if (const std::string job = job_of(file); job != bundle.job || bundle.bytes >= kLargestPiece)
      send_bundle(std::exchange(bundle, {job}), uplink);
    if (spent >= allowance || !uplink.is_open()) break;
    const uint64_t bytes = is_growing(file) ? gather(file, bundle) : send_whole(file, uplink);
    if (bytes > 0) spent += std::max(bytes, kLeastCost);
    if (spent >= allowance || !uplink.is_open()) last_served_ = file.path;
  }
  send_bundle(bundle, uplink);
  return spent;
}

uint64_t JobOutput::gather(const JobFile& file, Bundle& bundle) {
  uint64_t& unended_at = unended_[file.identity];
  if (unended_at == file.size) return 0;
  const uint64_t position = progress_.positions[file.identity];
  std::string piece =
      folder_.open(file, O_RDONLY)
          .read_at(position, std::min<uint64_t>(file.size - position, kLargestPiece));
  const size_t size = piece.rfind('\n') + 1;
  if (size == 0 && piece.size() == kLargestPiece) {
    drop(file, kLargestPiece, "a line is over 512 KiB");
    return kLargestPiece;
  }
  unended_at = size == 0 && !piece.empty() ? file.size : 0;
  if (size == 0) return 0;
  piece.resize(size);
  bundle.files.push_back(&file);
  bundle.pieces.push_back({file.path, std::move(piece)});
  bundle.bytes += size;
  return size;
}

// The server syncs its disk for each request, and a host has two files for each of its ranks.
void JobOutput::send_bundle(const Bundle& bundle, Uplink& uplink) {
  if (bundle.pieces.empty()) return;
  const NamedBytes& first = bundle.pieces.front();
  const bool alone = bundle.pieces.size() == 1;
  const std::string tar = alone ? "" : tar_of(bundle.pieces);
  const Outcome outcome = uplink.send({.name = alone ? first.name : "jobs.tar",
                                       .body = alone ? first.bytes : tar,
                                       .job = bundle.job,
                                       .from_user = true});
  if (outcome == Outcome::kTryLater) last_served_ = bundle.pieces.back().name;
  for (size_t i = 0; i < bundle.files.size(); ++i)
    settle(*bundle.files[i], bundle.pieces[i].bytes.size(), outcome, uplink);
}

uint64_t JobOutput::send_whole(const JobFile& file, Uplink& uplink) {
  const OpenFile opened = folder_.open(file, O_RDONLY);
  if (!opened) return 0;
  std::optional<std::string> body;
  if (file.size <= kLargestPackedFile / 2) {
    body = opened.read_at(0, file.size);
  } else if (file.size <= kLargestFile) {
    body = gzip_of(opened, file.size, kLargestPackedFile);
  }
  if (body) {
    const Parcel parcel{.name = file.path, .body = *body, .job = job_of(file), .from_user = true};
    settle(file, file.size, uplink.send(parcel), uplink);
  } else {
    drop(file, file.size, "it is over 256 MiB, or over 6 MiB when gzipped");
  }
  return std::min(file.size, kLargestFile);
}

void JobOutput::settle(const JobFile& file, uint64_t bytes, Outcome outcome, const Uplink& uplink) {
  if (outcome == Outcome::kTaken) progress_.positions[file.identity] += bytes;
  if (outcome == Outcome::kRefusedForGood) drop(file, bytes, uplink.last_refusal());
}

void JobOutput::drop(const JobFile& file, uint64_t bytes, std::string_view reason) {
  progress_.positions[file.identity] += bytes;
  progress_.drop(kDroppedJobBytes, bytes);
  if (complained_of_.insert(file.identity).second)
    log_(fmt::format("dropped {} bytes of {}: {}", bytes, file.path, reason));
}

void JobOutput::clean_up(JobFolder::Listing listing, Time now) {
  const auto unsent = [&](const JobFile& file) {
    return is_unfinished(file) ? 0 : file.size - progress_.positions[file.identity];
  };
  std::vector<JobFile>& files = listing.files;
  uint64_t bytes = 0;
  for (const JobFile& file : files) bytes += file.bytes_on_disk;
  size_t count = listing.is_whole ? files.size() : JobFolder::kMostEntries;
  std::ranges::sort(
      files, {}, [&](const JobFile& file) { return std::pair(unsent(file) > 0, file.modified); });
  std::set<std::string> kept;
  for (const JobFile& file : files) {
    const double idle = now - file.modified;
    const bool crowded = bytes > most_bytes_ || count > JobFolder::kMostEntries / 5;
    const bool is_old = unsent(file) == 0 && idle > kKeptSeconds;
    if (!is_old && !(crowded && idle > kInUseSeconds)) {
      kept.insert(file.identity);
      continue;
    }
    if (unsent(file) > 0) drop(file, unsent(file), "its folder is full");
    folder_.remove(file);
    bytes -= file.bytes_on_disk;
    --count;
  }
  std::erase_if(progress_.positions, [&](auto& entry) { return !kept.contains(entry.first); });
  std::erase_if(unended_, [&](auto& entry) { return !kept.contains(entry.first); });
  std::erase_if(complained_of_, [&](auto& identity) { return !kept.contains(identity); });
}

}  // namespace yg::agent
