#include "ingest/host_names.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>
#include <vector>

#include <unordered_set>
#include <utility>
#include "ingest/series_labels.h"

namespace yg {
namespace {

constexpr std::array<std::string_view, 2> kPathLabels = {"__file__", "__folder__"};

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string_view without_port(std::string_view name) {
  if (const size_t scheme = name.find("://"); scheme != std::string_view::npos) {
    name = name.substr(scheme + 3);
    name = name.substr(0, name.find('/'));
  }
  if (name.starts_with('[')) return name.substr(1, name.find(']') - 1);
  return std::ranges::count(name, ':') == 1 ? name.substr(0, name.find(':')) : name;
}

bool is_address(std::string_view name) {
  return name.find(':') != std::string_view::npos ||
         (std::ranges::count(name, '.') == 3 &&
          name.find_first_not_of("0123456789.") == std::string_view::npos);
}

std::string_view short_name(std::string_view written) {
  const std::string_view name = without_port(written);
  return is_address(name) ? name : name.substr(0, name.find('.'));
}

bool names_no_host(std::string_view written) {
  const std::string name = lower_case(short_name(written));
  const bool container_id =
      name.size() == 12 && name.find_first_not_of("0123456789abcdef") == std::string::npos;
  return name.empty() || name == "localhost" || name == "127.0.0.1" || name == "::1" ||
         container_id || name.find("exporter") != std::string::npos;
}

}  // namespace

void put_host_labels(const LabelSet& labels, const Exporter& exporter, std::string& key) {
  key = label_for(labels, exporter, LabelRole::kHost);
  labels.each([&](Label label) {
    if (std::ranges::count(kHostLabels, label.name) + std::ranges::count(kPathLabels, label.name) ==
        0)
      return;
    for (const std::string_view part : {label.name, label.value}) (key += '\0') += part;
  });
}

HostNames::HostNames(const Observed& observed, const KnownSeries& series) {
  for (const JobRecord& job : observed.jobs) {
    for (const std::string& host : job.hosts) note(host, "scheduler");
  }
  for (const auto& [job, table] : observed.steps) {
    for (const auto& [source, run] : table.runs()) note(source.host, "steps");
  }
  // A log of each kind may write the domain its own way.
  for (const HostEvent& event : observed.host_events) note(short_name(event.host), "");
  for (const NodeTopology& topology : observed.topologies) note(short_name(topology.host), "");
  for (const Cable& cable : observed.cables) {
    for (const CableEnd* end : {&cable.a, &cable.b}) {
      if (end->kind == CableEnd::Kind::kNic) note(short_name(end->name), "");
    }
  }
  note_cluster(observed);
  for (const auto& [name, spelling] : spellings_) known_.insert(name);
  note_instances(series);
  note_series(series);
}

void HostNames::note_cluster(const Observed& observed) {
  std::map<std::string, std::map<std::string, std::string>> claims;
  std::set<std::string> hosts;
  const auto claim = [&](const std::string& host, std::span<const std::string> aliases) {
    if (host.empty()) return;
    note(short_name(host), "");
    const std::string key = lower_case(short_name(host));
    hosts.insert(key);
    for (const std::string& alias : aliases)
      claims[lower_case(short_name(alias))].emplace(key, host);
  };
  for (const NodeRecord& node : observed.nodes) claim(node.host, node.aliases);
  for (const PodRecord& pod : observed.pods) claim(pod.host, pod.aliases);
  for (const HostGroup& group : observed.host_groups) {
    for (const std::string& host : group.hosts) claim(host, {});
  }
  for (const InventoryEntry& entry : observed.inventory) claim(entry.host, {&entry.address, 1});
  for (const PortReading& reading : observed.port_readings) {
    if (reading.port.kind == CableEnd::Kind::kNic) note(short_name(reading.port.name), "");
  }
  // A name that several hosts claim, or that is a host's own, stands for no other.
  for (const auto& [alias, claimants] : claims) {
    const bool usable = !alias.empty() && alias != "localhost" && alias != "127.0.0.1";
    if (usable && claimants.size() == 1 && !hosts.contains(alias)) {
      aliases_[alias] = claimants.begin()->second;
    }
  }
  // The site's own word overrides all that.
  for (const InventoryEntry& entry : observed.inventory) {
    for (const std::string& alias : entry.aliases)
      aliases_[lower_case(short_name(alias))] = entry.host;
  }
}

void HostNames::note(std::string_view written, std::string_view source) {
  const std::string spelling(short_name(written));
  if (spelling.empty()) return;
  const std::string key = lower_case(spelling);
  std::string& known = spellings_[key];
  // Lower case sorts last, and so wins.
  known = std::max(known, spelling);
  const std::string domain = lower_case(without_port(written).substr(spelling.size()));
  if (domain.empty()) return;
  const auto first = domains_.try_emplace({std::string(source), key}, domain).first;
  if (first->second != domain) ambiguous_.insert(key);
}

// Each metric is a source of its own, since each exporter may write the domain its own way.
void HostNames::note_instances(const KnownSeries& series) {
  std::unordered_set<std::string_view> instances;
  std::unordered_map<std::string, std::set<std::string>> long_names;
  for (const SeriesList::Group& group : series.groups()) {
    const std::string_view instance = (*group.labels)["instance"];
    if (!instances.insert(instance).second) continue;
    note(short_name(instance), "");
    if (without_port(instance) != short_name(instance))
      long_names[lower_case(short_name(instance))].insert(lower_case(without_port(instance)));
  }
  std::erase_if(long_names, [](const auto& entry) { return entry.second.size() < 2; });
  if (long_names.empty()) return;
  for (const SeriesList::Group& group : series.groups()) {
    const std::string_view instance = (*group.labels)["instance"];
    if (!long_names.contains(lower_case(short_name(instance)))) continue;
    for (const SeriesList::Entry& entry : group.entries) note(instance, entry.metric->name);
  }
}

void HostNames::note_series(const KnownSeries& series) {
  std::pair<std::string_view, std::string_view> last;
  for (const SeriesList::Group& group : series.groups()) {
    const Exporter* done = nullptr;
    for (const SeriesList::Entry& entry : group.entries) {
      const Exporter* const exporter = series.exporter_of(entry);
      if (exporter == nullptr || std::exchange(done, exporter) == exporter) continue;
      const auto own = label_for(*group.labels, *exporter, LabelRole::kHost);
      if (own.empty()) continue;
      const std::string_view instance = (*group.labels)["instance"];
      if (std::exchange(last, {own, instance}) == std::pair(own, instance)) continue;
      note(own, "own label");
      // A gateway or a proxy is the instance of many hosts, and only an address stands for one.
      if (is_address(short_name(instance))) alias(instance, own);
    }
  }
  series.each_named(kUnameMetric, [&](const Series& uname) {
    alias(uname.label("instance"), uname.label("nodename"));
  });
}

void HostNames::alias(std::string_view address, std::string_view name) {
  if (names_no_host(address) || names_no_host(name) || is_known(address)) return;
  const std::string key = lower_case(short_name(address));
  if (key == lower_case(short_name(name))) return;
  if (is_address(key) || is_known(name)) aliases_.try_emplace(key, name);
}

bool HostNames::is_known(std::string_view written) const {
  const std::string key = lower_case(short_name(written));
  return known_.contains(key) && !is_address(key);
}

std::string HostNames::resolve(std::string_view written) const {
  if (const auto named = aliases_.find(lower_case(short_name(written))); named != aliases_.end()) {
    written = named->second;
  }
  std::string key = lower_case(short_name(written));
  if (key.empty()) return std::string(kUnknownHost);
  if (ambiguous_.contains(key)) return lower_case(without_port(written));
  const auto spelling = spellings_.find(key);
  return spelling == spellings_.end() ? key : spelling->second;
}

std::string HostNames::of_series(const LabelSet& labels, const Exporter& exporter) const {
  std::vector<std::string> candidates;
  const auto consider = [&](std::string_view written) {
    if (!names_no_host(written) || aliases_.contains(lower_case(short_name(written)))) {
      candidates.push_back(resolve(written));
    }
  };
  consider(label_for(labels, exporter, LabelRole::kHost));
  if (!candidates.empty() && is_known(candidates.front())) return candidates.front();
  for (const std::string_view label : kHostLabels) consider(labels[label]);
  for (const std::string_view label : kPathLabels) consider(labels[label]);

  auto best = std::ranges::find_if(candidates, [&](auto& name) { return is_known(name); });
  if (best == candidates.end()) best = std::ranges::find_if_not(candidates, is_address);
  if (best == candidates.end()) best = candidates.begin();
  return candidates.empty() ? std::string(kUnknownHost) : *best;
}

}  // namespace yg
