#pragma once

// Jobs' steps, heartbeats and collective calls in PostgreSQL, as compressed frames.

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "store/database.h"
#include "store/frame.h"
#include "store/track.h"

namespace yg {

struct RowBlock {
  std::string job;
  Interval period = kNever;
  // One on each line.
  std::string hosts;
  std::string body;
};

// None of the pieces may be a series.
std::vector<RowBlock> pack_row_blocks(std::span<const TrackPiece> pieces);
// Within a transaction.
void insert_row_blocks(Database& database, std::span<const RowBlock> blocks, Time written);

struct RowsRead {
  std::set<std::string> jobs;
  std::vector<std::string> damage;
};
// Those within `period` that were written under one of `names`, or under any name for null.
RowsRead replay_row_blocks(Database& database, Interval period, const std::set<std::string>* names,
                           Sink& sink);

// One made-up step for each job and host that has rows in `period`, so that a join can say which
// jobs run where with no block opened. Returns the jobs' names.
std::set<std::string> outline_row_blocks(Database& database, Interval period, Sink& sink);

// Of any job, within `period`.
std::optional<Time> last_row_in(Database& database, Interval period);

// Merges the small blocks of each job that has one from before `written_by`.
void merge_row_blocks(Database& database, Time written_by);
void expire_row_blocks(Database& database, Time oldest);

}  // namespace yg
