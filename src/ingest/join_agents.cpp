#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <tuple>

#include "ingest/joins.h"
#include "model/agent_series.h"

namespace yg {
namespace {

class AgentJoiner {
 public:
  AgentJoiner(const KnownSeries& series, Identities& identities, Snapshot& snapshot)
      : series_(series), identities_(identities), snapshot_(snapshot) {}

  void join(std::vector<JobLabel>& labels) {
    each(agent_series::kLook, [&](const Series& series, EntityRef host) {
      looks_[host] = series.samples();
      if (!looks_[host].empty() && looks_[host].back().value == 1)
        snapshot_.logged_hosts.insert(host);
    });
    each(agent_series::kDropped,
         [&](const Series& series, EntityRef host) { note_losses(series, host); });
    each(agent_series::kJobMount, [&](const Series& series, EntityRef host) {
      std::string& volume = mounts_[owner_of(series, host)][std::string(series.label("path"))];
      // A new pod's volume is unknown until the agent has read the host's mounts again.
      if (volume.empty()) volume = series.label("volume");
    });
    each(agent_series::kGpuProcesses, [&](const Series& series, EntityRef host) {
      if (auto label = label_of(series, host)) labels.push_back(std::move(*label));
    });
  }

 private:
  using Owner = std::tuple<EntityRef, std::string_view, std::string_view, std::string_view>;

  static Owner owner_of(const Series& series, EntityRef host) {
    return {host, series.label("job"), series.label("namespace"), series.label("pod")};
  }

  template <typename Visit>
  void each(std::string_view name, const Visit& visit) {
    series_.each_named(name, [&](const Series& series) {
      if (series.count() > 0) visit(series, identities_.host(series.label("host")));
    });
  }

  // From the last look before `seen` to the first after it.
  Interval bounds_of(Interval seen, EntityRef host) {
    const std::span<const Sample> looks = looks_[host];
    const auto first = std::ranges::lower_bound(looks, seen.from, {}, &Sample::time);
    const auto next = std::ranges::upper_bound(looks, seen.to, {}, &Sample::time);
    return {first == looks.begin() ? -kForever : std::prev(first)->time,
            next == looks.end() ? kForever : next->time};
  }

  std::optional<JobLabel> label_of(const Series& series, EntityRef host) {
    const Interval seen = series.seen();
    GpuSighting sighting{host, std::nullopt, normal_uuid(series.label("uuid")),
                         PciAddress::parse(series.label("pci")), seen};
    const std::string_view written = series.label("index");
    if (int index = 0; std::from_chars(written.begin(), written.end(), index).ec == std::errc())
      sighting.index = index;
    const auto gpu = identities_.gpu(sighting);
    if (!gpu || (series.label("job").empty() && series.label("pod").empty())) return std::nullopt;
    return JobLabel{.job = std::string(series.label("job")),
                    .gpu = *gpu,
                    .seen = seen,
                    .pod = std::string(series.label("pod")),
                    .pod_namespace = std::string(series.label("namespace")),
                    .bounds = bounds_of(seen, host),
                    .mounts = mounts_[owner_of(series, host)],
                    .series = &series};
  }

  // A total that the first of several looks has already is from before the data.
  void note_losses(const Series& series, EntityRef host) {
    const std::span<const Sample> looks = looks_[host];
    const std::vector<Sample> totals = series.samples();
    if (totals.empty()) return;
    const Sample first = totals.front();
    double last = looks.size() > 1 && first.time <= looks.front().time ? first.value : 0;
    double lost = 0;
    for (const Sample& total : totals) {
      lost += total.value < last ? total.value : total.value - last;
      last = total.value;
    }
    if (!(lost > 0)) return;
    std::string kind(series.label("kind"));
    std::ranges::replace(kind, '_', ' ');
    snapshot_.unjoined.insert(
        fmt::format("the agent on {} dropped {:.0f} {}", snapshot_.graph[host].name, lost, kind));
  }

  const KnownSeries& series_;
  Identities& identities_;
  Snapshot& snapshot_;
  std::map<EntityRef, std::vector<Sample>> looks_;
  std::map<Owner, std::map<std::string, std::string>> mounts_;
};

}  // namespace

void join_agents(const KnownSeries& series, std::vector<JobLabel>& labels, Identities& identities,
                 Snapshot& snapshot) {
  AgentJoiner(series, identities, snapshot).join(labels);
}

}  // namespace yg
