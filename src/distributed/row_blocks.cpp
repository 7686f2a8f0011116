#include "distributed/row_blocks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "store/store_error.h"
#include "store/track_replay.h"

namespace yg {
namespace {

constexpr double kSecondsInBlock = 3600;
constexpr size_t kNumbersInBlock = 4'000'000;
// A block of this size gains nothing from a merge.
constexpr size_t kBytesOfFullBlock = size_t{1} << 20;
constexpr size_t kBytesInMerge = size_t{16} << 20;

// By job and hour, then by key.
using SortedRows =
    std::map<std::pair<std::string, double>, std::map<std::string, Track, std::less<>>>;

void sort_in(SortedRows& sorted, const TrackPiece& piece) {
  const size_t width = row_width(piece.key);
  Track* track = nullptr;
  double last_hour = 0;
  for (size_t at = 0; at < piece.numbers.size(); at += width) {
    const auto row = piece.numbers.subspan(at, width);
    const double hour = std::floor(row.front() / kSecondsInBlock);
    if (track == nullptr || hour != last_hour) {
      track = &sorted[{std::string(job_of_track(piece.key)), hour}][std::string(piece.key)];
      track->key = piece.key;
      last_hour = hour;
    }
    track->numbers.insert(track->numbers.end(), row.begin(), row.end());
  }
}

RowBlock block_of(const std::string& job, std::span<const TrackPiece> pieces) {
  RowBlock block{.job = job, .body = pack_frame(pieces)};
  std::set<std::string_view> hosts;
  for (const TrackPiece& piece : pieces) {
    hosts.insert(origin_of_track(piece.key));
    block.period.widen_to(
        {piece.numbers.front(), piece.numbers[piece.numbers.size() - row_width(piece.key)]});
  }
  block.hosts = fmt::format("{}", fmt::join(hosts, "\n"));
  return block;
}

std::vector<RowBlock> blocks_of(SortedRows& sorted) {
  std::vector<RowBlock> blocks;
  for (auto& [place, tracks] : sorted) {
    std::vector<TrackPiece> pieces;
    size_t numbers = 0;
    for (auto& [key, track] : tracks) {
      if (numbers > kNumbersInBlock) {
        blocks.push_back(block_of(place.first, std::exchange(pieces, {})));
        numbers = 0;
      }
      tidy_rows(track);
      pieces.push_back({track.key, track.numbers});
      numbers += track.numbers.size();
    }
    blocks.push_back(block_of(place.first, pieces));
  }
  return blocks;
}

void insert_block(Database& database, const RowBlock& block, Time written, bool loose) {
  database
      .query(
          "INSERT INTO row_blocks (job, first, last, written, loose, hosts, body) VALUES (?, ?, ?, "
          "?, ? = 1, ?, ?)",
          block.job, block.period.from, block.period.to, written, loose ? 1 : 0, block.hosts,
          Blob{block.body})
      .run();
}

// Two servers that merge at once leave rows twice, and a repeat is read as one.
void merge_oldest_of(Database& database, const std::string& job) {
  SortedRows sorted;
  std::vector<int64_t> merged;
  std::vector<int64_t> damaged;
  Time written = -kForever;
  Statement loose = database.query(R"sql(
      SELECT id, written, body FROM (
        SELECT id, written, body, sum(length(body)) OVER (ORDER BY id) AS bytes
        FROM row_blocks WHERE loose AND job = ?) AS oldest WHERE bytes <= ?)sql",
                                   job, kBytesInMerge);
  while (loose.next()) {
    try {
      unpack_frame(loose.bytes(2), [&](const TrackPiece& piece) { sort_in(sorted, piece); });
      merged.push_back(loose.integer(0));
      written = std::max(written, *loose.number(1));
    } catch (const StoreError&) {
      damaged.push_back(loose.integer(0));
    }
  }
  const std::vector<RowBlock> blocks = blocks_of(sorted);
  Transaction transaction(database);
  for (const RowBlock& block : blocks) insert_block(database, block, written, false);
  database
      .query("DELETE FROM row_blocks WHERE id = ANY (?::bigint[])",
             fmt::format("{{{}}}", fmt::join(merged, ",")))
      .run();
  // It stays, so that readers go on saying what is missing.
  for (const int64_t id : damaged)
    database.query("UPDATE row_blocks SET loose = false WHERE id = ?", id).run();
  transaction.commit();
}

}  // namespace

std::vector<RowBlock> pack_row_blocks(std::span<const TrackPiece> pieces) {
  SortedRows sorted;
  for (const TrackPiece& piece : pieces) sort_in(sorted, piece);
  return blocks_of(sorted);
}

void insert_row_blocks(Database& database, std::span<const RowBlock> blocks, Time written) {
  for (const RowBlock& block : blocks)
    insert_block(database, block, written, block.body.size() < kBytesOfFullBlock);
}

RowsRead replay_row_blocks(Database& database, Interval period, const std::set<std::string>* names,
                           Sink& sink) {
  RowsRead read;
  TrackReplay tracks(period, sink);
  const auto replay = [&](Statement& blocks) {
    while (blocks.next()) {
      try {
        unpack_frame(blocks.bytes(1), [&](const TrackPiece& piece) { tracks.add(piece); });
      } catch (const StoreError& error) {
        read.damage.push_back(
            fmt::format("the block numbered {} in the table row_blocks is damaged: {}",
                        blocks.integer(0), error.what()));
      }
    }
  };
  // The last condition lets the index end the search.
  const std::string sql = fmt::format(
      "SELECT id, body FROM row_blocks WHERE last >= ?1 AND first <= ?2 AND last <= ?2 + {}",
      kSecondsInBlock);
  if (names == nullptr) {
    Statement all = database.query(sql, period.from, period.to);
    replay(all);
  } else {
    Statement of_job = database.query(sql + " AND job = ?3");
    for (const std::string& name : *names) replay(of_job.with(period.from, period.to, name));
  }
  read.jobs = std::move(tracks).finish();
  return read;
}

std::set<std::string> outline_row_blocks(Database& database, Interval period, Sink& sink) {
  std::set<std::string> names;
  Statement places = database.query(R"sql(
      SELECT job, host, least(max(last), ?2) FROM row_blocks,
        unnest(CASE hosts WHEN '' THEN ARRAY[''] ELSE string_to_array(hosts, chr(10)) END) AS host
      WHERE last >= ?1 AND first <= ?2 AND last <= ?2 + ?3 GROUP BY job, host)sql",
                                    period.from, period.to, kSecondsInBlock);
  while (places.next()) {
    names.emplace(places.bytes(0));
    sink.add(StepRecord{
        .job = places.bytes(0), .host = places.bytes(1), .time = *places.number(2), .step_s = 1});
  }
  return names;
}

std::optional<Time> last_row_in(Database& database, Interval period) {
  return database.number(
      "SELECT max(least(last, ?2)) FROM row_blocks WHERE last >= ?1 AND first <= ?2 AND last <= ?2 "
      "+ ?3",
      period.from, period.to, kSecondsInBlock);
}

void merge_row_blocks(Database& database, Time written_by) {
  Statement due = database.query(
      "SELECT job, sum(length(body))::bigint FROM row_blocks WHERE loose GROUP BY job HAVING "
      "min(written) <= ?",
      written_by);
  while (due.next()) {
    const std::string job(due.bytes(0));
    // A merge stops short of its limit by less than a full block.
    for (int64_t left = due.integer(1); left > 0;
         left -= static_cast<int64_t>(kBytesInMerge - kBytesOfFullBlock))
      merge_oldest_of(database, job);
  }
}

void expire_row_blocks(Database& database, Time oldest) {
  database.query("DELETE FROM row_blocks WHERE last < ?1 AND written < ?1", oldest).run();
}

}  // namespace yg
