#include "formats/nccl/nccl_lines.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/nccl/nccl_words.h"
#include "formats/text/numbers.h"

namespace yg {
namespace {

struct NcclLine {
  std::string_view host;
  int pid = 0;
  std::string_view message;
};

std::optional<NcclLine> parse_nccl_line(std::string_view line) {
  const size_t mark = std::min(line.find(" NCCL INFO "), line.find(" NCCL WARN "));
  if (mark == line.npos) return std::nullopt;
  std::string_view front = text::trim_right(line.substr(0, line.rfind(" [", mark)));
  const auto take_last_number = [&] {
    const size_t colon = front.rfind(':');
    const auto number =
        colon == front.npos ? std::nullopt : text::to_integer(front.substr(colon + 1));
    front = front.substr(0, colon);
    return number;
  };
  const auto thread = take_last_number();
  const auto pid = take_last_number();
  const auto in_name = [](char c) {
    return text::is_letter(c) || text::is_digit(c) || c == '-' || c == '.' || c == '_';
  };
  constexpr size_t kMaxHostBytes = 253;
  const std::string_view host(std::find_if_not(front.rbegin(), front.rend(), in_name).base(),
                              front.end());
  if (!thread || !pid || host.empty() || host.size() > kMaxHostBytes) return std::nullopt;
  return NcclLine{host, *pid, line.substr(mark)};
}

// The space after the value shows that no other writer cut it short.
std::optional<int64_t> init_field(std::string_view message, std::string_view key, int base = 10) {
  std::string_view rest = text::after(message, key);
  const auto value = text::take_integer<int64_t>(rest, base);
  return rest.starts_with(' ') && value >= 0 ? value : std::nullopt;
}

// "comm 0x14b1 rank 28 nranks 32 cudaDev 4 nvmlDev 4 busId 88000 commId 0x95 - Init COMPLETE"
std::optional<RankPlacement> parse_init(const NcclLine& line) {
  if (!text::contains(line.message, " - Init ")) return std::nullopt;
  const auto rank = nccl::rank_number(init_field(line.message, " rank "));
  const auto size = nccl::rank_number(init_field(line.message, " nranks "));
  if (!rank || size <= rank) return std::nullopt;
  // cudaDev is no use: it counts only the GPUs that the process may see.
  RankPlacement placement{*rank, size, std::string(line.host),
                          nccl::rank_number(init_field(line.message, " nvmlDev "))};
  if (const auto bus = init_field(line.message, " busId ", 16)) {
    placement.pci_address =
        fmt::format("{:04x}:{:02x}:{:02x}", *bus >> 20, (*bus >> 12) & 0xff, (*bus >> 4) & 0xff);
  }
  return placement;
}

}  // namespace

bool is_nccl_line(std::string_view line) { return parse_nccl_line(line).has_value(); }

std::string_view host_of_nccl_line(std::string_view line) {
  return parse_nccl_line(line).value_or(NcclLine()).host;
}

void NcclLines::read(std::string_view line, const text::Speaker& speaker) {
  const auto parsed = parse_nccl_line(line);
  if (!parsed || processes_.size() > nccl::kMaxRanks) return;
  const Process process(parsed->pid, nccl::counted_host(parsed->host));
  processes_.insert(process);
  const auto placement = parse_init(*parsed);
  if (!placement || is_garbled(process)) return;
  // A new run starts with the communicator of all ranks; other processes may come late.
  if (progressed_ && !places_.contains(process) &&
      (places_.empty() || placement->world_size >= places_.begin()->second.placement.world_size)) {
    places_.clear();
    progressed_ = false;
  }
  Place& place = places_[process];
  if (speaker.rank) place.launcher_rank = nccl::rank_number(speaker.rank);
  if (placement->world_size > place.placement.world_size) place.placement = *placement;
}

// The end of another writer's line may stick to the front of the host's name.
bool NcclLines::is_garbled(const Process& process) const {
  const auto& [pid, host] = process;
  for (size_t from = 1; from < host.size(); ++from) {
    if (processes_.contains({pid, host.substr(from)})) return true;
  }
  return false;
}

void NcclLines::report(std::string_view job, ReadContext& context) const {
  std::set<std::string_view> hosts;
  for (const Process& process : processes_) {
    if (!is_garbled(process)) hosts.insert(process.second);
  }
  if (!hosts.empty()) context.counts().hosts = hosts.size();

  int world = 0;
  for (const auto& [process, place] : places_) world = std::max(world, *place.placement.world_size);
  if (world > 0) context.counts().ranks = world;
  // Where two processes have one rank, the largest communicator is not that of the whole job.
  std::map<int, const RankPlacement*> holders;
  bool whole_job = true;
  for (const auto& [process, place] : places_) {
    const RankPlacement& own = place.placement;
    if (own.world_size != world || is_garbled(process)) continue;
    const RankPlacement& first = *holders.try_emplace(own.rank, &own).first->second;
    whole_job = whole_job && first.host == own.host && first.pci_address == own.pci_address &&
                place.launcher_rank.value_or(own.rank) == own.rank;
  }
  for (const auto& [process, place] : places_) {
    RankPlacement placement = place.placement;
    const bool global = whole_job && placement.world_size == world;
    if (is_garbled(process) || (!global && !place.launcher_rank)) continue;
    if (!global) {
      placement.rank = *place.launcher_rank;
      placement.world_size.reset();
    }
    context.sink().add(CollectiveFact{std::string(job), std::move(placement)});
  }
}

}  // namespace yg
