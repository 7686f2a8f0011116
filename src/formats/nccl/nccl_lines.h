#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "formats/read_context.h"
#include "formats/text/launcher_prefix.h"

namespace yg {

// "gpu-07:4242:4300 [3] NCCL INFO ...", wherever in the line.
bool is_nccl_line(std::string_view line);

// Empty for any other line.
std::string_view host_of_nccl_line(std::string_view line);

// Learns from the lines of NCCL_DEBUG=INFO where the ranks of a job's last run are.
class NcclLines {
 public:
  void read(std::string_view line, const text::Speaker& speaker);
  // The job made a step, so a process that is new from here on belongs to another run.
  void note_progress() { progressed_ = true; }
  // Also counts the hosts and the ranks.
  void report(std::string_view job, ReadContext& context) const;

 private:
  // A process id and a host.
  using Process = std::pair<int, std::string>;
  struct Place {
    // In the process's largest communicator.
    RankPlacement placement;
    std::optional<int> launcher_rank;
  };

  [[nodiscard]] bool is_garbled(const Process& process) const;

  std::set<Process> processes_;
  std::map<Process, Place> places_;
  bool progressed_ = false;
};

}  // namespace yg
