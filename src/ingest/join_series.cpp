#include <fmt/format.h>

#include <charconv>
#include <map>

#include <algorithm>
#include <set>
#include <unordered_map>
#include "ingest/device_names.h"
#include "ingest/joins.h"
#include "ingest/series_labels.h"
#include "series/prefetch.h"

namespace yg {
namespace {

template <typename Number>
std::optional<Number> whole_number(std::string_view text, int base = 10) {
  if (base == 16 && text.starts_with("0x")) text.remove_prefix(2);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

// The series that share their labels and their exporter, and so their entity.
struct Subject {
  const SeriesList::Group* group = nullptr;
  const Exporter* exporter = nullptr;
  Interval seen = kNever;
  const Series* latest = nullptr;
  // One whose value is the GPU's index.
  const Series* index = nullptr;
  // Found when first needed.
  mutable EntityRef host = kNoEntity;

  [[nodiscard]] const LabelSet& labels() const { return *group->labels; }
  [[nodiscard]] std::string_view operator[](LabelRole role) const {
    return label_for(labels(), *exporter, role);
  }
};

bool is_shared_source(std::string_view source) {
  return source.find(':') != std::string_view::npos || source.starts_with("//");
}

bool is_placed_by_path(const Subject& subject) {
  return !subject.labels()["__file__"].empty() || !subject.labels()["__folder__"].empty();
}

std::optional<int> index_in_value(const Series& series) {
  constexpr double kMostGpus = 1024;
  const std::vector<Sample> samples = series.samples();
  const double index = samples.empty() ? series.untimed().value_or(-1) : samples.front().value;
  return index >= 0 && index < kMostGpus ? std::optional(static_cast<int>(index)) : std::nullopt;
}

// Series lie in order of arrival, and groups in order of labels, so each is far from the last.
void fetch_after(const SeriesList::Group& group, std::span<const SeriesList::Group> all) {
  constexpr std::ptrdiff_t kAhead = 4;
  if (&all.back() - &group < 2 * kAhead) return;
  prefetch_line((&group + 2 * kAhead)->labels);
  const SeriesList::Group& soon = *(&group + kAhead);
  prefetch_all(std::span(soon.labels->text));
  for (const SeriesList::Entry& entry : soon.entries) entry.series->prefetch_summary();
}

class SeriesJoiner {
 public:
  SeriesJoiner(const KnownSeries& series, Identities& identities, Snapshot& snapshot)
      : series_(series), identities_(identities), snapshot_(snapshot), graph_(snapshot.graph) {}

  std::vector<JobLabel> join(std::span<const VolumeLayout> layouts) {
    for (const VolumeLayout& layout : layouts)
      note_mount(identities_.host(layout.host), layout.source, layout.mount_point);
    const std::vector<Subject> subjects = find_subjects();
    for (const Subject& subject : subjects) {
      if (subject.exporter->entity == EntityKind::kGpu) note_gpu_host(subject);
    }
    std::vector<GpuSighting> gpus;
    for (const Subject& subject : subjects) {
      if (subject.exporter->entity == EntityKind::kVolume) note_mount(subject);
      if (subject.exporter->entity != EntityKind::kGpu) continue;
      gpus.push_back(sighting(subject));
      if (subject.index != nullptr) gpus.back().index = index_in_value(*subject.index);
    }
    identities_.add_gpus(std::move(gpus));

    std::vector<JobLabel> labels;
    for (const Subject& subject : subjects) {
      const auto entity = entity_of(subject);
      each_rule(*subject.group,
                [&](const Series& series, const MetricRule& rule, const Exporter& exporter) {
                  if (&exporter != subject.exporter) return;
                  if (entity) {
                    bind(*entity, subject, series, rule);
                  } else {
                    snapshot_.unjoined.insert(fmt::format("{} has no label that names its {}",
                                                          series.name(), name_of(exporter.entity)));
                  }
                });
      const auto job = subject[LabelRole::kJob];
      const auto pod = subject[LabelRole::kPod];
      if (!entity ||
          (job.empty() && (pod.empty() || pod.find("exporter") != std::string_view::npos)))
        continue;
      labels.push_back({.job = std::string(job),
                        .gpu = *entity,
                        .seen = subject.seen,
                        .pod = std::string(pod),
                        .pod_namespace = std::string(subject[LabelRole::kNamespace]),
                        .series = subject.latest});
      if (const auto instance = subject[LabelRole::kInstance]; !instance.empty())
        labels.back().instance = instance_of(*entity, instance);
    }
    return labels;
  }

 private:
  template <typename Visit>
  void each_rule(const SeriesList::Group& group, const Visit& visit) const {
    fetch_after(group, series_.groups());
    for (const SeriesList::Entry& entry : group.entries) {
      for (const MetricRule& rule : series_.rules_for(entry)) {
        if (rule.seen_once && entry.series->count() > 1) continue;
        if (passes_filters(rule, [&](std::string_view name) { return (*group.labels)[name]; }))
          visit(*entry.series, rule, snapshot_.catalog->exporter_of(rule));
      }
    }
  }

  [[nodiscard]] std::vector<Subject> find_subjects() const {
    std::vector<Subject> subjects;
    subjects.reserve(series_.groups().size());
    for (const SeriesList::Group& group : series_.groups()) {
      const auto first = std::ssize(subjects);
      each_rule(group, [&](const Series& series, const MetricRule& rule, const Exporter& exporter) {
        const auto known = std::ranges::find(subjects.begin() + first, subjects.end(), &exporter,
                                             &Subject::exporter);
        Subject& subject =
            known == subjects.end() ? subjects.emplace_back(Subject{&group, &exporter}) : *known;
        const Interval seen = series.seen();
        if (seen.to >= subject.seen.to) subject.latest = &series;
        subject.seen.widen_to(seen);
        if (rule.signal == std::string_view("gpu_index")) subject.index = &series;
      });
    }
    return subjects;
  }

  EntityRef host_of(const Subject& subject) {
    if (subject.host != kNoEntity) return subject.host;
    put_host_labels(subject.labels(), *subject.exporter, host_key_);
    const auto [known, added] = hosts_.try_emplace(host_key_);
    if (added) {
      known->second = graph_.intern(
          EntityKind::kHost, identities_.names().of_series(subject.labels(), *subject.exporter));
    }
    if (graph_[known->second].name == kUnknownHost)
      snapshot_.unjoined.insert(fmt::format("series of {} name no host", subject.exporter->name));
    return subject.host = known->second;
  }

  void bind(EntityRef entity, const Subject& subject, const Series& series,
            const MetricRule& rule) {
    if (subject.exporter->entity != EntityKind::kGpu) {
      snapshot_.signals.bind(entity, {&series, &rule});
      return;
    }
    const std::string_view instance = rule.per_instance ? subject[LabelRole::kInstance] : "";
    snapshot_.signals.bind(entity, {&series, &rule, instance});
    if (!instance.empty())
      snapshot_.signals.bind(instance_of(entity, instance), {&series, &rule, ""});
  }

  EntityRef instance_of(EntityRef gpu, std::string_view name) {
    const std::string id =
        entity_id(EntityKind::kMig, {graph_[graph_[gpu].owner].name, graph_[gpu].name, name});
    const EntityRef mig = graph_.intern(id + ' ' + graph_[gpu].serial,
                                        {EntityKind::kMig, id, std::string(name), gpu});
    graph_.relate({gpu, RelationKind::kContains, mig});
    return mig;
  }

  void note_gpu_host(const Subject& subject) {
    if (is_placed_by_path(subject)) return;
    std::string uuid = normal_uuid(subject[LabelRole::kUuid]);
    if (!uuid.empty() && !gpu_hosts_.contains(uuid))
      gpu_hosts_.emplace(std::move(uuid), host_of(subject));
  }

  GpuSighting sighting(const Subject& subject) {
    std::string uuid = normal_uuid(subject[LabelRole::kUuid]);
    // A file's name is only a guess, and the UUID tells better.
    const auto placed = is_placed_by_path(subject) ? gpu_hosts_.find(uuid) : gpu_hosts_.end();
    return {placed != gpu_hosts_.end() ? placed->second : host_of(subject),
            whole_number<int>(subject[LabelRole::kIndex]), std::move(uuid),
            PciAddress::parse(subject[LabelRole::kPci]), subject.seen};
  }

  std::optional<EntityRef> gpu_of(const Subject& subject) {
    const GpuSighting seen = sighting(subject);
    if (seen.index || seen.pci || !seen.uuid.empty()) return identities_.find_gpu(seen);
    const auto gpus = graph_.parts(seen.host, EntityKind::kGpu);
    return gpus.size() == 1 ? std::optional(gpus.front()) : std::nullopt;
  }

  // As some host has mounted it, else by its bare name.
  const std::string& lustre_source(std::string_view target) {
    const std::string name(target.substr(0, target.rfind('-')));
    const auto [known, added] = lustre_sources_.try_emplace(name, name);
    if (!added) return known->second;
    for (const auto& [place, mount] : mounts_) {
      if (is_lustre_source(place.second, name)) return known->second = place.second;
    }
    return known->second;
  }

  EntityRef target_of(std::string_view target) {
    const EntityRef owner = graph_.intern(EntityKind::kFilesystem, lustre_source(target));
    const std::string id = entity_id(EntityKind::kFilesystem, {target});
    const EntityRef entity =
        graph_.intern(id, {EntityKind::kFilesystem, id, std::string(target), owner});
    if (entity != owner) graph_.relate({owner, RelationKind::kContains, entity});
    return entity;
  }

  void note_mount(const Subject& subject) {
    const auto mount = subject[LabelRole::kMount];
    if (!mount.empty()) note_mount(host_of(subject), subject[LabelRole::kSource], mount);
  }

  void note_mount(EntityRef host, std::string_view source, std::string_view mount) {
    std::string& known = mounts_[{host, std::string(source)}];
    // Of a filesystem's bind mounts, the shortest is the one that people know.
    if (known.empty() || mount.size() < known.size()) known = mount;
  }

  std::optional<EntityRef> volume_of(const Subject& subject) {
    const auto target = subject[LabelRole::kTarget];
    const std::string source(target.empty() ? subject[LabelRole::kSource]
                                            : std::string_view(lustre_source(target)));
    if (source.empty()) return std::nullopt;
    const EntityRef host = host_of(subject);
    const auto mount = mounts_.find({host, source});
    const std::string& name = mount == mounts_.end() ? source : mount->second;
    const std::string id = entity_id(EntityKind::kVolume, {graph_[host].name, name});
    const EntityRef volume = graph_.intern(id, {EntityKind::kVolume, id, name, host, source});
    graph_.relate({host, RelationKind::kContains, volume});
    // Only a shared filesystem has statistics of its own; a local one's are its drives'.
    if (is_shared_source(source) || subject[LabelRole::kMount].empty()) {
      graph_.relate(
          {volume, RelationKind::kBackedBy, graph_.intern(EntityKind::kFilesystem, source)});
    }
    return volume;
  }

  std::optional<EntityRef> port_of(const Subject& subject) {
    const uint64_t guid = whole_number<uint64_t>(subject[LabelRole::kGuid], 16).value_or(0);
    if (const auto nic = identities_.find_guid(EntityKind::kNic, guid)) return nic;
    const auto name = subject[LabelRole::kSwitch];
    const auto port = subject[LabelRole::kPort];
    if (port.empty() || (guid == 0 && name.empty())) return std::nullopt;
    const EntityRef owner = identities_.fabric_switch(guid, name);
    if (counted_switches_.insert(owner).second &&
        graph_.to(owner, RelationKind::kContains).empty()) {
      snapshot_.unjoined.insert(
          fmt::format("{} has counters but no known cables", graph_[owner].id));
    }
    return graph_.intern(EntityKind::kPort, port, owner);
  }

  std::optional<EntityRef> entity_of(const Subject& subject) {
    const Exporter& exporter = *subject.exporter;
    const auto device = subject[LabelRole::kDevice];
    switch (exporter.entity) {
      case EntityKind::kGpu:
        return gpu_of(subject);
      case EntityKind::kHost:
        return host_of(subject);
      case EntityKind::kCpu:
      case EntityKind::kMemory: {
        const EntityRef host = host_of(subject);
        return graph_.intern(exporter.entity, std::string(graph_[host].name), host);
      }
      case EntityKind::kVolume:
        return volume_of(subject);
      case EntityKind::kPort:
        return port_of(subject);
      case EntityKind::kBucket:
        // A store that does not count by bucket goes by the name of its exporter.
        return graph_.intern(exporter.entity, device.empty() ? exporter.name : device);
      case EntityKind::kFilesystem:
        if (const auto target = subject[LabelRole::kTarget]; !target.empty())
          return target_of(target);
        [[fallthrough]];
      case EntityKind::kRack:
      case EntityKind::kSwitch:
        if (device.empty()) return std::nullopt;
        return graph_.intern(exporter.entity, device);
      default:
        if (device.empty()) return std::nullopt;
        return graph_.intern(exporter.entity, device_name(exporter.entity, device),
                             host_of(subject));
    }
  }

  const KnownSeries& series_;
  Identities& identities_;
  Snapshot& snapshot_;
  Graph& graph_;
  // By host and source.
  std::map<std::pair<EntityRef, std::string>, std::string> mounts_;
  std::map<std::string, std::string> lustre_sources_;
  // By UUID, where a series names its host.
  std::unordered_map<std::string, EntityRef> gpu_hosts_;
  // By the labels that name them.
  std::unordered_map<std::string, EntityRef> hosts_;
  std::string host_key_;
  std::set<EntityRef> counted_switches_;
};

}  // namespace

std::vector<JobLabel> join_series(const KnownSeries& series, std::span<const VolumeLayout> layouts,
                                  Identities& identities, Snapshot& snapshot) {
  return SeriesJoiner(series, identities, snapshot).join(layouts);
}

}  // namespace yg
