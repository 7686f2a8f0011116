// What the scheduler and the kernels record.

#include <algorithm>
#include <cmath>

#include "sim/output/files.h"
#include "sim/output/output_file.h"

namespace yg::sim {
namespace {

// As Slurm folds them: "gpu-[001-006,009]".
std::string host_list(const Cluster& cluster, const std::vector<int>& hosts) {
  if (hosts.size() == 1) return cluster.hosts[hosts.front()].name;
  std::string ranges;
  for (size_t index = 0; index < hosts.size(); ++index) {
    const bool opens = index == 0 || hosts[index - 1] + 1 != hosts[index];
    const bool closes = index + 1 == hosts.size() || hosts[index] + 1 != hosts[index + 1];
    if (!opens && !closes) continue;
    if (index > 0) ranges += opens ? ',' : '-';
    ranges += fmt::format("{:0{}}", hosts[index] + 1, cluster.host_digits);
  }
  return fmt::format("{}[{}]", cluster.host_prefix, ranges);
}

void write_allocation(OutputFile& out, const World& world, const Allocation& allocation,
                      std::string_view name, int team, const std::vector<int>& hosts) {
  const auto moment = [&](Time time) {
    return time > world.period.to ? "Unknown"
                                  : TimeZone().format(std::floor(time), "%Y-%m-%dT%H:%M:%S");
  };
  const std::string times = moment(allocation.held.from) + "|" + moment(allocation.held.to);
  const std::string state = allocation.held.to > world.period.to ? "RUNNING" : allocation.state;
  const size_t count = hosts.size();
  out.print("{0}|{1}|user{2}|team{2}|gpu|{3}|{4}|{5}|{6}|", allocation.id, name, team, state, times,
            count, host_list(world.cluster, hosts));
  out.print("billing={0},cpu={0},gres/gpu={1},mem={2}G,node={3}\n", count * 4, count * kGpusPerHost,
            count * 2000, count);
  out.print("{}.batch|batch||team{}||{}|{}|1|{}|cpu=4,gres/gpu=8,mem=2000G,node=1\n", allocation.id,
            team, state == "NODE_FAIL" ? "CANCELLED" : state, times,
            world.cluster.hosts[hosts.front()].name);
}

}  // namespace

void write_sacct(const World& world, const Folder& folder) {
  const Cluster& cluster = world.cluster;
  OutputFile out(folder / "sacct.txt");
  out.write("JobID|JobName|User|Account|Partition|State|Start|End|NNodes|NodeList|AllocTRES\n");
  if (world.previous.id != 0)
    write_allocation(out, world, world.previous, "ablation", 3, cluster.job_hosts);
  write_allocation(out, world, world.job.allocation, "pretrain", 1, cluster.job_hosts);
  if (world.job.requeue)
    write_allocation(out, world, world.job.requeue->allocation, "pretrain", 1, cluster.job_hosts);
  write_allocation(out, world, world.neighbour, "finetune", 2,
                   cluster.hosts_of(Tenant::kNeighbour));
  out.close();
}

void write_kernel_log(const World& world, const Folder& folder) {
  std::vector<KernelLine> lines = world.kernel_log;
  std::erase_if(lines, [&](const KernelLine& line) { return line.time > world.period.to; });
  if (lines.empty()) return;
  std::ranges::stable_sort(lines, {}, &KernelLine::time);
  OutputFile out(folder / "kernel.log");
  for (const KernelLine& line : lines) {
    out.print("{}+0000 {} kernel: {}\n",
              TimeZone().format(std::floor(line.time), "%Y-%m-%dT%H:%M:%S"),
              world.cluster.hosts[line.host].name, line.text);
  }
  out.close();
}

}  // namespace yg::sim
