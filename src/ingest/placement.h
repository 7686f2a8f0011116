#pragma once

#include <span>

#include "ingest/joins.h"

namespace yg {

// A job that only labels tell of has ended once its GPUs have been read for the first of these
// without them, or any data has gone on for the second.
inline constexpr double kScrapesToUnlabelled = 1.5;
inline constexpr double kScrapesToLapsed = 3;

// Relates a job to its ranks, groups, checkpoints, hosts and GPUs. `records` has one entry for each
// attempt, or none where no scheduler knows the job.
void place_job(Job& job, std::span<const JobRecord> records, std::span<const JobLabel> labels,
               Identities& identities, Snapshot& snapshot);

}  // namespace yg
