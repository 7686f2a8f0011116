#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/diagnose.h"
#include "analysis/period.h"
#include "ingest/snapshot.h"
#include "model/coverage.h"
#include "model/diagnosis.h"

namespace yg {

// The joined data that one question needs, and the period that it is about.
struct View {
  Snapshot snapshot;
  Period period;
  // What should have been in it, and could not be read.
  std::vector<std::string> damage;
  // A large store is read only from here on.
  Time read_from = -kForever;
  // What a remote server says that it has left out.
  std::vector<std::string> gaps;
  // Warnings that leave the verdict as it is.
  std::vector<std::string> notes;
};

// As the functions of analysis, but damage and gaps are blind spots, and leave no job called
// healthy.
Diagnosis diagnose(const View& view, std::string_view job);
Diagnosis diagnose(const View& view, ExaminedJob& job);
ClusterDiagnosis diagnose_all(const View& view);
Coverage measure_coverage(const View& view);

}  // namespace yg
