#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "analysis/period.h"
#include "ingest/snapshot.h"
#include "model/diagnosis.h"

namespace yg {

// A job that is examined once, and may then be asked about any window. The snapshot must outlive
// it.
class ExaminedJob {
 public:
  // The period's window plays no part here. Throws as `diagnose` does.
  ExaminedJob(const Snapshot& snapshot, std::string_view job, const Period& period);
  ExaminedJob(const Snapshot& snapshot, const Job& job, const Period& period);
  ExaminedJob(const ExaminedJob&) = delete;
  ExaminedJob& operator=(const ExaminedJob&) = delete;
  ~ExaminedJob();

  // `window` is the seconds before the period's `at`, or before the end of the job's data.
  Diagnosis diagnose(std::optional<double> window);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Throws InputError, naming the jobs that there are, where the data has none of that id.
Diagnosis diagnose(const Snapshot& snapshot, std::string_view job, const Period& period);

ClusterDiagnosis diagnose_all(const Snapshot& snapshot, const Period& period);

}  // namespace yg
