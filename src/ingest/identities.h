#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "ingest/host_names.h"
#include "model/pci_address.h"

namespace yg {

// What one source says about a GPU. Any part but the host may be missing.
struct GpuSighting {
  EntityRef host = kNoEntity;
  std::optional<int> index;
  std::string uuid;
  std::optional<PciAddress> pci;
  // Empty where the source has no times.
  Interval seen = kNever;
};

// Gives each thing one entity, whichever of its names a source uses.
class Identities {
 public:
  Identities(Graph& graph, const HostNames& names) : graph_(graph), names_(names) {}

  [[nodiscard]] Graph& graph() const { return graph_; }
  [[nodiscard]] const HostNames& names() const { return names_; }

  EntityRef host(std::string_view written);
  [[nodiscard]] std::optional<EntityRef> find_host(std::string_view written) const;

  // Adds the GPUs of `sightings` together, so that one which was replaced ends where the next
  // began.
  void add_gpus(std::vector<GpuSighting> sightings);
  [[nodiscard]] std::optional<EntityRef> find_gpu(const GpuSighting& sighting) const;
  // Finds it and notes what is new about it, or adds it if its index is known.
  std::optional<EntityRef> gpu(const GpuSighting& sighting);

  // The PCI address of each of a host's GPUs that has one.
  [[nodiscard]] std::vector<PciAddress> gpu_addresses(EntityRef host) const;

  // For a NIC or a drive. The first word stands.
  void remember_pci(EntityRef host, PciAddress address, EntityRef device) {
    by_pci_.try_emplace({host, address}, device);
  }
  [[nodiscard]] std::optional<EntityRef> find_pci(EntityRef host, std::string_view address) const;

  EntityRef fabric_switch(uint64_t guid, std::string_view name);
  // By kind, since a damaged file may give one GUID to both a switch and a NIC.
  void remember_guid(uint64_t guid, EntityRef entity) {
    by_guid_.try_emplace({graph_[entity].kind, guid}, entity);
  }
  [[nodiscard]] std::optional<EntityRef> find_guid(EntityKind kind, uint64_t guid) const;

 private:
  struct KnownGpu {
    GpuSighting facts;
    EntityRef entity = kNoEntity;
    Interval installed;
  };
  void install(KnownGpu& gpu);

  Graph& graph_;
  const HostNames& names_;
  std::map<EntityRef, std::vector<KnownGpu>> gpus_by_host_;
  std::map<std::pair<EntityRef, PciAddress>, EntityRef> by_pci_;
  std::map<std::pair<EntityKind, uint64_t>, EntityRef> by_guid_;
};

// Without the "GPU-" that some tools leave out, and in lower case. Empty if it is masked.
std::string normal_uuid(std::string_view uuid);

}  // namespace yg
