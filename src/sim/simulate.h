#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace yg {

// Wherever a choice is "random", the seed makes it.
struct SimulationOptions {
  std::string out;  // the folder to write; the truth goes to `<out>.truth.json`
  uint64_t seed = 1;
  int gpus = 64;  // of the job; the cluster has a few more hosts
  double minutes = 40;
  std::string fault = "random";     // or "none", one of fault_names(), or "a,b" for two at once
  std::string shape = "random";     // or one of shape_names()
  std::string evidence = "random";  // or "steps", "log", "exporters", "defaults"
  std::string fabric = "random";    // or "infiniband", "ethernet"
  bool requeue = false;             // the job is ended, and starts again from its last checkpoint
};

struct SimulationSummary {
  std::string job;
  std::vector<std::string> faults;  // empty for a healthy job
  std::string shape;                // empty for a healthy job
  std::string evidence;
  std::string fabric;
  std::string truth_path;
};

// Writes the files of one incident. The same options give the same files. Throws InputError for
// options that are wrong or contradict each other, and where `out` exists and is not empty.
SimulationSummary simulate(const SimulationOptions& options);

std::vector<std::string> fault_names();
std::vector<std::string> shape_names();

}  // namespace yg
