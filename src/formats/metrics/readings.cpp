#include "formats/metrics/readings.h"

#include <algorithm>
#include <cmath>

#include "formats/text/host_names.h"
#include "formats/text/launcher_prefix.h"
#include "formats/text/path_hints.h"
#include "formats/text/strings.h"

namespace yg {
namespace {

bool names_a_tool(std::string_view word) {
  constexpr std::string_view kWords =
      " bmc csv dcgm dcgmi dmon errors fabricmanager hwloc idrac ilo log lspci lstopo metrics nccl "
      "nvidia nvlink nvme power q query redfish rocm smart smartctl smi status thermal topo "
      "topology vv vvv x xml ";
  const std::string lower = text::lower(word);
  const bool is_drive = lower.starts_with("nvme") && lower.size() > 4 && text::is_digit(lower[4]);
  return is_drive || text::contains(kWords, ' ' + lower + ' ');
}

bool names_a_tool_or_label(std::string_view word) {
  return names_a_tool(word) || text::is_label_word(word);
}

std::string_view without_words(std::string_view name, bool (*unwanted)(std::string_view)) {
  constexpr std::string_view kGaps = "-_. ";
  while (!name.empty()) {
    const size_t first = std::min(name.find_first_of(kGaps), name.size());
    const size_t last = name.find_last_of(kGaps);
    if (unwanted(name.substr(0, first))) {
      name.remove_prefix(std::min(first + 1, name.size()));
    } else if (last != std::string_view::npos && unwanted(name.substr(last + 1))) {
      name = name.substr(0, last);
    } else {
      break;
    }
  }
  return name;
}

}  // namespace

PathHost PathHost::of(std::string_view path) {
  if (path == "-" || path.starts_with("/dev/fd/") || path == "/dev/stdin") return {};
  PathHost names{std::string(without_words(text::file_stem(path), names_a_tool_or_label))};
  while (names.folder.empty() && !text::folder_name(path).empty()) {
    names.folder = without_words(text::folder_name(path), names_a_tool);
    path = path.substr(0, path.rfind('/'));
  }
  // In "gpu-07/before.txt" the file's name would be tried first, and is the worse guess.
  if (!names.file.empty() && !text::looks_like_host(names.file) &&
      text::looks_like_host(names.folder)) {
    names.file = names.folder;
  }
  return names;
}

const std::string& PathHost::best() const { return text::looks_like_host(file) ? file : folder; }

void Readings::add(const Device& device, std::string_view metric, std::optional<double> value) {
  if (!value || !std::isfinite(*value)) return;
  std::vector<Label> labels = device.labels;
  if (device.host.empty()) {
    labels.insert(labels.end(), {{"__file__", path_.file}, {"__folder__", path_.folder}});
  } else {
    labels.push_back({"__host_hint__", device.host});
    hosts_.insert(text::host_key(device.host));
  }
  std::erase_if(labels, [](const Label& label) { return label.value.empty(); });
  const SeriesId id = context_.sink().series(metric, labels);
  if (id == kUnwantedSeries) return;
  const int64_t millis = device.time ? std::llround(*device.time * 1000) : kNoTimestamp;
  if (device.time && !timed_) {
    const auto [first, added] = held_.try_emplace(id, Held{millis, *value});
    if (first->second.unix_millis == millis && held_.size() < kMaxHeld) return;
    release(true);
    if (added) return;
  }
  context_.sink().sample(id, millis, *value);
}

void Readings::release(bool with_times) {
  timed_ = with_times;
  for (const auto& [id, held] : held_) {
    context_.sink().sample(id, with_times ? held.unix_millis : kNoTimestamp, held.value);
  }
  held_.clear();
}

void Readings::finish() {
  release(false);
  hosts_.erase("");
  if (!hosts_.empty()) context_.counts().hosts = hosts_.size();
}

}  // namespace yg
