#pragma once

#include <vector>

#include "analysis/anomaly/anomaly.h"
#include "analysis/anomaly/signal_check.h"

namespace yg {

// The drives that are slower throughout than their host's other drives under the same load. Drives
// that fail slowly do so by too little for any limit, but their siblings are a close match.
class SlowSiblings {
 public:
  // `checked` learns the latencies that are read.
  SlowSiblings(const Scope& scope, const Check& latency, SignalCheck& checked);

  // `found` is what the check itself found on the drives, in order of entity.
  void add_to(std::vector<Anomaly>& found) const;

 private:
  bool in_job_;
  std::vector<Anomaly> slow_;
};

}  // namespace yg
