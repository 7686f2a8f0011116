#include "ingest/identities.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "model/gpu_uuid.h"

namespace yg {
namespace {

// By the best name that both have.
bool same_gpu(const GpuSighting& a, const GpuSighting& b) {
  if (!a.uuid.empty() && !b.uuid.empty()) return a.uuid == b.uuid;
  if (a.pci && b.pci) return a.pci == b.pci;
  return a.index && a.index == b.index;
}

void absorb(GpuSighting& known, const GpuSighting& more) {
  if (!known.index) known.index = more.index;
  if (!known.pci) known.pci = more.pci;
  known.seen.widen_to(more.seen);
}

// When a GPU is lost, those after it may move down an index: they replace nothing.
bool same_slot(const GpuSighting& a, const GpuSighting& b) {
  return a.pci && b.pci ? a.pci == b.pci : a.index && a.index == b.index;
}

}  // namespace

std::string normal_uuid(std::string_view uuid) {
  if (is_masked_uuid(uuid)) return {};
  std::string lower(uuid);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower.starts_with("gpu-") ? lower.substr(4) : lower;
}

EntityRef Identities::host(std::string_view written) {
  return graph_.intern(EntityKind::kHost, names_.resolve(written));
}

std::optional<EntityRef> Identities::find_host(std::string_view written) const {
  return graph_.find(entity_id(EntityKind::kHost, {names_.resolve(written)}));
}

void Identities::add_gpus(std::vector<GpuSighting> sightings) {
  std::ranges::stable_sort(sightings, {}, [](const GpuSighting& sighting) {
    // Those with two names come first, since they tie together those with one.
    return std::tuple(sighting.host, sighting.uuid.empty(),
                      sighting.uuid.empty() && !(sighting.pci && sighting.index),
                      sighting.seen.from);
  });
  for (const GpuSighting& sighting : sightings) {
    auto& gpus = gpus_by_host_[sighting.host];
    const auto known =
        std::ranges::find_if(gpus, [&](auto& gpu) { return same_gpu(gpu.facts, sighting); });
    if (known != gpus.end()) {
      absorb(known->facts, sighting);
    } else if (sighting.index || sighting.pci || !sighting.uuid.empty()) {
      gpus.push_back({sighting});
    }
  }
  for (auto& [host, gpus] : gpus_by_host_) {
    for (KnownGpu& earlier : gpus) {
      for (KnownGpu& later : gpus) {
        const Time swap = later.facts.seen.from;
        if (&earlier == &later || !same_slot(earlier.facts, later.facts)) continue;
        if (swap == kForever || earlier.facts.seen.to >= swap) continue;
        earlier.installed.to = std::min(earlier.installed.to, swap);
        later.installed.from = swap;
      }
    }
    std::ranges::stable_sort(gpus, {}, [](const KnownGpu& gpu) { return gpu.facts.index; });
    for (KnownGpu& gpu : gpus) install(gpu);
  }
}

void Identities::install(KnownGpu& gpu) {
  if (gpu.entity != kNoEntity) return;
  const GpuSighting& facts = gpu.facts;
  std::string name = "GPU-" + facts.uuid;
  if (facts.pci) name = facts.pci->to_string();
  if (facts.index) name = std::to_string(*facts.index);
  const std::string id = entity_id(EntityKind::kGpu, {graph_[facts.host].name, name});
  gpu.entity =
      graph_.intern(id + ' ' + facts.uuid, {EntityKind::kGpu, id, name, facts.host, facts.uuid});
  graph_.relate({facts.host, RelationKind::kContains, gpu.entity, gpu.installed});
}

std::optional<EntityRef> Identities::find_gpu(const GpuSighting& sighting) const {
  const auto gpus = gpus_by_host_.find(sighting.host);
  if (gpus == gpus_by_host_.end()) return std::nullopt;
  std::optional<EntityRef> found;
  for (const KnownGpu& gpu : gpus->second) {
    if (!same_gpu(gpu.facts, sighting)) continue;
    if (!found || gpu.installed.contains(sighting.seen.to)) found = gpu.entity;
  }
  return found;
}

std::optional<EntityRef> Identities::gpu(const GpuSighting& sighting) {
  if (const auto found = find_gpu(sighting)) {
    absorb(std::ranges::find(gpus_by_host_[sighting.host], *found, &KnownGpu::entity)->facts,
           sighting);
    return found;
  }
  if (!sighting.index) return std::nullopt;
  KnownGpu& added = gpus_by_host_[sighting.host].emplace_back(KnownGpu{sighting});
  install(added);
  return added.entity;
}

std::vector<PciAddress> Identities::gpu_addresses(EntityRef host) const {
  std::vector<PciAddress> addresses;
  if (const auto gpus = gpus_by_host_.find(host); gpus != gpus_by_host_.end()) {
    for (const KnownGpu& gpu : gpus->second) {
      if (gpu.facts.pci) addresses.push_back(*gpu.facts.pci);
    }
  }
  return addresses;
}

std::optional<EntityRef> Identities::find_pci(EntityRef host, std::string_view address) const {
  const auto parsed = PciAddress::parse(address);
  const auto found = parsed ? by_pci_.find({host, *parsed}) : by_pci_.end();
  return found == by_pci_.end() ? std::nullopt : std::optional(found->second);
}

EntityRef Identities::fabric_switch(uint64_t guid, std::string_view name) {
  if (const auto known = find_guid(EntityKind::kSwitch, guid)) return *known;
  const std::string serial = guid == 0 ? "" : fmt::format("{:#018x}", guid);
  const std::string shown = name.empty() ? serial : std::string(name);
  const std::string id = entity_id(EntityKind::kSwitch, {shown});
  const EntityRef entity = graph_.intern(id, {EntityKind::kSwitch, id, shown, kNoEntity, serial});
  if (guid != 0) remember_guid(guid, entity);
  return entity;
}

std::optional<EntityRef> Identities::find_guid(EntityKind kind, uint64_t guid) const {
  const auto found = by_guid_.find({kind, guid});
  return found == by_guid_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace yg
