#pragma once

#include <optional>
#include <vector>

#include "analysis/causes/finding.h"
#include "analysis/lateness/lateness.h"
#include "analysis/timeline/slowdown.h"
#include "analysis/timeline/stop.h"

namespace yg {

// A loss of pace that is established, and what explains it.
struct Trouble {
  Slowdown slowdown;
  std::vector<Lateness> lateness;
  std::vector<Finding> findings;
};

// All that is wrong with one job, before it is put into words.
struct Examination {
  // The best evidence of its pace.
  Pace pace;
  bool has_rank_times = false;
  std::optional<Stop> stop;
  std::vector<Finding> stop_findings;
  // Those with an onset first, and of those the costliest.
  std::vector<Trouble> troubles;
  // What is out of order though no loss goes with it.
  std::vector<Finding> harmless;
};

// `trust_log` is false where the log's times are known to be wrong.
Examination examine_job(const Scope& scope, bool trust_log);

// Slow hardware under most ranks looks like a heavy stage. Null unless that is the trouble's cause.
const Finding* hardware_behind_heavy_stage(const Trouble& trouble);

// Drops the losses and the pace from before the window. What they showed about causes stays.
void narrow_to(Interval window, Examination& examination);

}  // namespace yg
