#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "answers/recent_jobs.h"
#include "answers/view.h"
#include "store/store.h"

namespace yg {

struct KeptJoinOptions {
  // Series and runs of steps. A smaller store is read afresh for each question.
  size_t least_size = 10'000;
  // A question about one job does not wait for a join that takes longer than this.
  double quick_seconds = 0.25;
};

// Views of the present of a large store, from its memory. Samples and steps are always the latest.
// Their join, which says what is what and who holds it, serves until something comes that may
// change it. No conclusion is kept. Any thread may call any method.
class KeptJoin {
 public:
  // Before anything is written to the store. Both must outlive it.
  KeptJoin(Store& store, const Catalog& catalog, KeptJoinOptions options = {});
  KeptJoin(const KeptJoin&) = delete;
  KeptJoin& operator=(const KeptJoin&) = delete;
  ~KeptJoin();

  // Whether it is in use, and has all data from then on.
  [[nodiscard]] bool covers(Time from) const;
  // All that it has. `job` is the one that is asked about, or empty.
  [[nodiscard]] View view(const std::string& job, Period period);
  // How many there have been.
  [[nodiscard]] uint64_t joins() const { return joins_; }

 private:
  struct Joined;

  [[nodiscard]] std::shared_ptr<const Joined> join(const std::string& default_job);
  [[nodiscard]] std::shared_ptr<const Joined> latest() const;
  [[nodiscard]] bool is_behind(const Joined& joined) const;
  [[nodiscard]] bool serves(const Joined& joined, const std::string& job) const;

  Store& store_;
  const Catalog& catalog_;
  const KeptJoinOptions options_;
  RecentJobs jobs_;
  // What could not be read at the start, and the newest data then.
  std::vector<std::string> damage_;
  Time damaged_until_ = -kForever;
  std::atomic<uint64_t> joins_ = 0;

  std::mutex joining_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Joined> latest_;
};

}  // namespace yg
