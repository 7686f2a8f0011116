#include "sim/simulate.h"

#include <fmt/format.h>

#include <filesystem>

#include "model/error.h"
#include "sim/faults/decoys.h"
#include "sim/faults/injection.h"
#include "sim/faults/requeue.h"
#include "sim/output/files.h"
#include "sim/output/output_file.h"
#include "sim/plan.h"
#include "sim/truth.h"

namespace yg {
namespace {

// Named so that the truth lies beside the folder, even for "out/" or ".".
std::filesystem::path make_empty_folder(const std::string& out) {
  if (out.empty()) throw InputError("no folder to write the incident to");
  std::error_code error;
  std::filesystem::path folder = std::filesystem::path(out).lexically_normal();
  if (folder.filename() == "." || folder.filename() == "..") {
    folder = std::filesystem::absolute(folder, error).lexically_normal();
  }
  if (!folder.has_filename()) folder = folder.parent_path();
  std::filesystem::create_directories(folder, error);
  if (error) throw InputError(fmt::format("cannot make the folder {}: {}", out, error.message()));
  if (!std::filesystem::is_empty(folder, error)) {
    throw InputError(fmt::format("{} is not empty: give a new folder", out));
  }
  return folder;
}

void write_incident(const sim::World& world, const sim::Timeline& timeline,
                    const std::filesystem::path& folder) {
  sim::write_metrics(world, timeline, folder);
  sim::write_sacct(world, folder);
  sim::write_kernel_log(world, folder);
  sim::write_node_topology(world, folder);
  if (world.setup.fabric == sim::Fabric::kInfiniBand) {
    sim::write_ibnetdiscover(world, folder);
  } else {
    sim::write_lldp(world, folder);
  }
  if (world.site.ibdev2netdev) sim::write_ibdev2netdev(world, folder);
  if (world.site.inventory) sim::write_inventory(world, folder);
  if (world.site.flow_records) sim::write_flow_records(world, timeline, folder);
  if (world.setup.evidence == sim::Evidence::kSteps) sim::write_steps(world, timeline, folder);
  if (world.setup.evidence == sim::Evidence::kLog) sim::write_megatron_log(world, timeline, folder);
  const bool hung = world.job.stall && world.job.allocation.held.to == kForever;
  if (hung && world.setup.has_flight_recorder())
    sim::write_flight_recorder(world, timeline, folder);
}

}  // namespace

SimulationSummary simulate(const SimulationOptions& options) {
  const sim::Plan plan = sim::make_plan(options);
  const std::filesystem::path folder = make_empty_folder(options.out);

  sim::World world = sim::build_world(plan.setup, options.seed);
  const std::vector<std::string> decoys = sim::plant_decoys(world, plan.faults.empty());
  const std::vector<sim::Planted> faults = sim::plant_faults(world, plan.faults, plan.shape);
  if (options.requeue) sim::plant_requeue(world);
  const sim::Timeline timeline(world.job, world.period.to, world.random.named("steps"));
  write_incident(world, timeline, folder);

  SimulationSummary summary{
      .job = std::to_string(world.job.allocation.id),
      .evidence = std::string(sim::kEvidenceNames.at(static_cast<size_t>(plan.setup.evidence))),
      .fabric = std::string(sim::kFabricNames.at(static_cast<size_t>(plan.setup.fabric))),
      .truth_path = folder.string() + ".truth.json"};
  for (const sim::Fault* fault : plan.faults) summary.faults.emplace_back(fault->name);
  if (!plan.faults.empty()) summary.shape = sim::kShapeNames.at(static_cast<size_t>(plan.shape));

  // Last, so that a truth file means a whole incident.
  sim::OutputFile truth(summary.truth_path);
  truth.write(sim::describe_truth({options.seed, plan, world, timeline, faults, decoys}));
  truth.close();
  return summary;
}

std::vector<std::string> fault_names() {
  std::vector<std::string> names;
  for (const sim::Fault& fault : sim::fault_table()) names.emplace_back(fault.name);
  return names;
}

std::vector<std::string> shape_names() {
  return {sim::kShapeNames.begin(), sim::kShapeNames.end()};
}

}  // namespace yg
