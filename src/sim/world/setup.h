#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace yg::sim {

inline constexpr int kGpusPerHost = 8;  // and as many NICs, one for each GPU

// Best first. Each level has the exporters, the kernel log, the scheduler and the topology.
enum class Evidence : uint8_t { kSteps, kLog, kExporters, kDefaults };
inline constexpr std::array<std::string_view, 4> kEvidenceNames = {"steps", "log", "exporters",
                                                                   "defaults"};

enum class Fabric : uint8_t { kInfiniBand, kEthernet };
inline constexpr std::array<std::string_view, 2> kFabricNames = {"infiniband", "ethernet"};

// What a fault requires of the cluster and the job in order to matter. A set of bits.
using Needs = unsigned;
inline constexpr Needs kTwoHosts = 1U << 0U;
inline constexpr Needs kFourHosts = 1U << 1U;
inline constexpr Needs kCoreTier = 1U << 2U;
inline constexpr Needs kPipeline = 1U << 3U;
inline constexpr Needs kLocalData = 1U << 4U;
inline constexpr Needs kSharedData = 1U << 5U;
inline constexpr Needs kLocalCheckpoints = 1U << 6U;
inline constexpr Needs kSharedCheckpoints = 1U << 7U;
inline constexpr Needs kLowNoise = 1U << 8U;
inline constexpr Needs kRoce = 1U << 9U;
inline constexpr Needs kInventory = 1U << 10U;
inline constexpr Needs kFlowRecords = 1U << 11U;
inline constexpr Needs kNfsData = 1U << 12U;
inline constexpr Needs kLustreData = 1U << 13U;
inline constexpr Needs kObjectData = 1U << 14U;
inline constexpr Needs kAnyDataStore = kNfsData | kLustreData | kObjectData;

// What is settled before the world is built; the seed chooses the rest.
struct Setup {
  int gpus = 0;
  double seconds = 0;
  Evidence evidence = Evidence::kSteps;
  Fabric fabric = Fabric::kInfiniBand;
  Needs needs = 0;
  // A benchmark fixes these, so that its load is the same with every seed.
  std::optional<double> start;
  std::optional<double> scrape_s;
  std::optional<double> step_s;

  [[nodiscard]] bool needs_any(Needs wanted) const { return (needs & wanted) != 0; }
  // Each dump lists every rank, so their total size grows with the square of the job's.
  [[nodiscard]] bool has_flight_recorder() const {
    return evidence <= Evidence::kLog && gpus <= 1024;
  }
};

}  // namespace yg::sim
