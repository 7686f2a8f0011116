#include "sim/world/world.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>

namespace yg::sim {
namespace {

constexpr Time kStartOf2026 = 1767225600;

std::string_view xid_text(int code) {
  static const std::map<int, std::string_view> kTexts = {
      {13, "Graphics SM Warp Exception on (GPC 3, TPC 1, SM 0): Out Of Range Address"},
      {31, "Ch 00000008, intr 00000000. MMU Fault: ENGINE GRAPHICS faulted @ 0x7f2c_40000000"},
      {45, "Ch 00000008"},
      {48,
       "An uncorrectable double bit error (DBE) has been detected on GPU in the framebuffer at "
       "partition 4, subpartition 0."},
      {63,
       "Row Remapper: New row (0x0000000a41c07e20) marked for remapping, reset gpu to activate."},
      {74, "NVLink: fatal error detected on link 7(0x0, 0x0, 0x10000, 0x0, 0x0, 0x0, 0x0)"},
      {79, "GPU has fallen off the bus."},
      {92, "High single-bit ECC error rate"},
      {95, "Uncontained: FBHUB. RST: Yes, D-RST: No"},
      {109, "Ch 00000008, errorString CTX SWITCH TIMEOUT, Info 0x34003"},
      {119, "Timeout after 6s of waiting for RPC response from GSP! Expected function 76."},
  };
  return kTexts.at(code);
}

DataStore choose_data_store(const Setup& setup, Random random) {
  using enum DataStore;
  if (setup.needs_any(kNfsData)) return kNfs;
  if (setup.needs_any(kLustreData)) return kLustre;
  if (setup.needs_any(kObjectData)) return random.pick({kMinio, kCephRgw});
  // Flow records tell a filesystem's traffic by its port; S3 has none of its own.
  if (setup.needs_any(kFlowRecords)) return random.pick({kNfs, kLustre});
  return random.pick({kNfs, kNfs, kNfs, kLustre, kLustre, kMinio, kCephRgw});
}

// Sound sites have these files too, so that their presence tells nothing.
void choose_sources(World& world, Random random) {
  const Setup& setup = world.setup;
  const bool ethernet = setup.fabric == Fabric::kEthernet;
  const bool beyond_defaults = setup.evidence != Evidence::kDefaults;
  Site& site = world.site;
  site.inventory = random.chance(0.5) || setup.needs_any(kInventory);
  site.flow_records =
      (random.chance(0.4) || setup.needs_any(kFlowRecords)) && ethernet && beyond_defaults;
  // Where the names differ, nothing else ties an RDMA device's counters to its cable.
  site.ibdev2netdev =
      (random.chance(0.7) || world.cluster.rdma_devices != world.cluster.net_devices) && ethernet;
  site.chassis_metrics = random.chance(0.5) && beyond_defaults;
  site.nvswitch_metrics = random.chance(0.4) && beyond_defaults;
}

}  // namespace

Time World::time_at(double share) const {
  const Time first = std::max(period.from, job.first_step_at);
  return first + share * (period.to - first);
}

void World::raise_xid(int gpu, Time time, int code) {
  kernel_log.push_back(
      {time, gpu / kGpusPerHost,
       fmt::format("NVRM: Xid (PCI:0000:{:02x}:00): {}, pid='<unknown>', name=<unknown>, {}",
                   gpu_pci_bus(gpu), code, xid_text(code))});
  disturbances.add(Sensor::kXid, gpu, {Change::kSet, static_cast<double>(code), {.start = time}});
}

World build_world(const Setup& setup, uint64_t seed) {
  World world{.setup = setup, .random = Random(seed).named("world")};
  Random random = world.random.named("site");
  world.period.from = kStartOf2026 + std::floor(random.between(0, 300) * 86400);
  if (setup.start) world.period.from = *setup.start;
  world.period.to = world.period.from + setup.seconds;
  world.site = {.scrape_s = std::min(random.pick({15.0, 30.0, 30.0, 30.0, 60.0}),
                                     setup.seconds < 2400 ? 30.0 : 60.0),
                .dcgm_46_names = random.chance(0.35),
                .power_limit_w = random.pick({700.0, 700.0, 700.0, 550.0}),
                .nic_bytes_per_second = random.between(3e9, 8e9)};
  if (setup.seconds < 1200) world.site.scrape_s = 15;
  if (setup.scrape_s) world.site.scrape_s = *setup.scrape_s;
  world.cluster = build_cluster(setup, world.random.named("cluster"));
  world.site.data_store = choose_data_store(setup, world.random.named("store"));
  choose_sources(world, world.random.named("sources"));
  world.job = build_job(setup, world.period, world.random.named("job"));

  const Allocation& job = world.job.allocation;
  world.neighbour.id = job.id + 1 + random.below(40);
  world.neighbour.held.from = world.period.from - 600 - random.below(9000);
  world.previous = {.id = job.id - 1 - random.below(300), .state = "COMPLETED"};
  world.previous.held.to = job.held.from - 10 - random.below(20);
  world.previous.held.from = world.previous.held.to - 3600 - random.below(20000);
  return world;
}

}  // namespace yg::sim
