#include "agent/gpu_holders.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "formats/text/numbers.h"
#include "formats/text/strings.h"

namespace yg::agent {
namespace {

constexpr int64_t kLongestWaitOfOther = 8;
constexpr int64_t kLongestWaitOfHolder = 240;

// A container's runtime may have removed its own name for the device.
std::string_view device_file_in(std::string_view link) {
  link = text::before(link, " (deleted)");
  return link.substr(std::min(link.rfind("/dev/"), link.size()));
}

// Monitors open every GPU too, but only CUDA and ROCm open these.
bool is_compute_driver(std::string_view file) {
  return file == "/dev/nvidia-uvm" || file == "/dev/kfd";
}

std::string process_folder(int pid) { return fmt::format("proc/{}", pid); }

// The GPUs that a value of CUDA_VISIBLE_DEVICES names. Nothing where that cannot be told.
std::optional<std::set<std::string>> visible_gpus(std::string_view list,
                                                  std::span<const Device* const> gpus) {
  std::set<std::string> visible;
  for (const std::string_view item : text::split(list, ",")) {
    const std::string_view name = text::trim(item);
    const auto gpu = std::ranges::find_if(gpus, [&](const Device* one) {
      return name.starts_with("GPU-") ? one->uuid.starts_with(name)
                                      : text::to_integer(name) == one->index;
    });
    if (gpu == gpus.end()) return std::nullopt;
    visible.insert((*gpu)->pci);
  }
  return visible;
}

}  // namespace

void GpuHolders::follow_process_list() {
  constexpr size_t kMostProcesses = 65536;
  std::map<int, Process> alive;
  for (const std::string& name : files_.open("proc", O_PATH | O_DIRECTORY).names(kMostProcesses)) {
    const auto pid = text::to_integer(name);
    if (!pid) continue;
    if (auto known = processes_.extract(*pid)) {
      alive.insert(alive.end(), std::move(known));
    } else {
      alive[*pid].due = looks_;
    }
  }
  processes_ = std::move(alive);
  for (auto& [pid, process] : processes_) {
    if (!process.proof.empty() && !is_compute_driver(device_file_in(files_.link(process.proof))))
      process = {.due = looks_};
  }
}

// Gives the number of links read.
int64_t GpuHolders::examine(const std::string& folder, const Gpus& gpus, Process& process) {
  const OpenFile links = files_.open(folder + "/fd", O_PATH | O_DIRECTORY);
  process.proof.clear();
  process.gpus.clear();
  int64_t effort = 1;
  for (const std::string& number : links.names(kMostFilesOfProcess)) {
    ++effort;
    const std::string link = links.link(number);
    const std::string_view file = device_file_in(link);
    if (file.empty()) continue;
    if (is_compute_driver(file)) process.proof = fmt::format("{}/fd/{}", folder, number);
    const auto gpu = std::ranges::find(gpus, file, &Device::file);
    if (gpu != gpus.end()) process.gpus.insert((*gpu)->pci);
    if (!process.proof.empty() && process.gpus.size() == gpus.size()) break;
  }
  const bool holds = !process.proof.empty() && !process.gpus.empty();
  process.workload.reset();
  if (holds) identify(folder, gpus, process);
  process.wait = process.workload ? std::clamp<int64_t>(8 * process.wait, 8, kLongestWaitOfHolder)
                                  : std::clamp<int64_t>(2 * process.wait, 1, kLongestWaitOfOther);
  process.due = looks_ + process.wait;
  return effort;
}

void GpuHolders::identify(const std::string& folder, const Gpus& gpus, Process& process) {
  const std::string cgroups = files_.read(folder + "/cgroup");
  const std::string uid = pod_uid_in(cgroups);
  if (const auto job = slurm_job_in(cgroups); !job.empty()) {
    process.workload = Workload{std::string(job)};
  } else if (!uid.empty()) {
    process.workload = pod_with(uid);
  }
  // Where no cgroup hides the others, CUDA opens every GPU, whichever it was told to use.
  const bool unconfined = gpus.size() > 1 && process.gpus.size() == gpus.size();
  if (process.workload && !unconfined) return;
  const std::string environment = files_.read_or_give_up(folder + "/environ").value_or("");
  // From Slurm 26.05 a cgroup is not named after the job's id.
  const auto job = variable_in(environment, "SLURM_JOB_ID").value_or("");
  if (!process.workload && !job.empty() && text::all_digits(job))
    process.workload = Workload{std::string(job)};
  const auto list = variable_in(environment, "CUDA_VISIBLE_DEVICES");
  if (unconfined && list && gpus.front()->file.starts_with("/dev/nvidia"))
    process.gpus = visible_gpus(*list, gpus).value_or(process.gpus);
}

// The kubelet names each pod's log folder "<namespace>_<name>_<uid>".
std::optional<Workload> GpuHolders::pod_with(const std::string& uid) const {
  for (const std::string& name : files_.list("var/log/pods")) {
    const auto parts = text::split(name, "_");
    if (parts.size() != 3 || parts[2] != uid) continue;
    // DCGM's profiling uses CUDA, and is no job.
    if (text::contains(parts[1], "dcgm") || parts[1].starts_with("nvidia-")) return std::nullopt;
    return Workload{"", std::string(parts[0]), std::string(parts[1])};
  }
  return std::nullopt;
}

std::vector<Mount> GpuHolders::own_mounts(const std::string& folder) const {
  if (files_.link(folder + "/ns/mnt") == files_.link("proc/1/ns/mnt")) return {};
  return parse_mountinfo(files_.read(folder + "/mountinfo"));
}

Holdings GpuHolders::look(std::span<const Device> devices, std::span<const Mount> mounts,
                          int64_t effort) {
  Gpus gpus;
  for (const Device& device : devices) {
    if (!device.file.empty()) gpus.push_back(&device);
  }
  if (gpus.empty()) return {};
  ++looks_;
  follow_process_list();
  std::set<std::pair<int64_t, int>> queue;
  for (const auto& [pid, process] : processes_) {
    if (process.due <= looks_) queue.emplace(process.due, pid);
  }
  for (const auto& [due, pid] : queue) {
    if (effort <= 0) break;
    effort -= examine(process_folder(pid), gpus, processes_.at(pid));
  }

  Holdings holdings;
  for (const auto& [pid, process] : processes_) {
    if (!process.workload) continue;
    Holding& holding = holdings[*process.workload];
    for (const std::string& gpu : process.gpus) ++holding.processes[gpu];
    if (!views_.contains(*process.workload))
      views_[*process.workload] = own_mounts(process_folder(pid));
  }
  std::erase_if(views_, [&](const auto& view) { return !holdings.contains(view.first); });
  for (auto& [workload, holding] : holdings) holding.mounts = map_to_host(views_[workload], mounts);
  return holdings;
}

}  // namespace yg::agent
