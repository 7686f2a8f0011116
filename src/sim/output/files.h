#pragma once

#include <fmt/format.h>

#include <filesystem>

#include "sim/world/timeline.h"
#include "sim/world/world.h"

namespace yg::sim {

// Each writes what one real tool would, under `folder`. Times with no zone are in UTC.

using Folder = std::filesystem::path;

void write_metrics(const World& world, const Timeline& timeline, const Folder& folder);
void write_steps(const World& world, const Timeline& timeline, const Folder& folder);
void write_megatron_log(const World& world, const Timeline& timeline, const Folder& folder);
void write_flight_recorder(const World& world, const Timeline& timeline, const Folder& folder);
void write_sacct(const World& world, const Folder& folder);
void write_kernel_log(const World& world, const Folder& folder);
void write_node_topology(const World& world, const Folder& folder);
void write_ibnetdiscover(const World& world, const Folder& folder);
void write_lldp(const World& world, const Folder& folder);
void write_ibdev2netdev(const World& world, const Folder& folder);
void write_inventory(const World& world, const Folder& folder);
void write_flow_records(const World& world, const Timeline& timeline, const Folder& folder);

// One line of write_steps.
void append_step_record(fmt::memory_buffer& out, const World& world, const Step& step, int rank,
                        const RankWork& work);

}  // namespace yg::sim
