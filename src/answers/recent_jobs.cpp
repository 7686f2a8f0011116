#include "answers/recent_jobs.h"

#include <algorithm>

#include "ingest/join_heartbeats.h"
#include "model/in_job.h"

namespace yg {
namespace {

const Heartbeat& beat_in(const CollectiveFact& fact) { return std::get<Heartbeat>(fact.what); }
Time time_of_beat(const CollectiveFact& fact) { return beat_in(fact).time; }

bool is_last_word(const CollectiveFact& fact) {
  return beat_in(fact).phase == beat::kFinished || beat_in(fact).phase == beat::kFailed;
}

// A write has a track for each phase, so its beats are in order only once all of it is there.
void thin_out(std::vector<CollectiveFact>& beats, Time from) {
  const auto first =
      static_cast<size_t>(std::ranges::lower_bound(beats, from, {}, time_of_beat) - beats.begin());
  size_t kept = first;
  for (size_t i = first; i < beats.size(); ++i) {
    if (kept > 0 && supersedes(beats[i], beats[kept - 1])) --kept;
    if (kept != i) beats[kept] = std::move(beats[i]);
    ++kept;
  }
  beats.resize(kept);
  if (beats.capacity() > 2 * kept + 2) beats.shrink_to_fit();
}

class FactsOfJob final : public Sink {
 public:
  explicit FactsOfJob(Job& job) : job_(job) {}
  using Sink::add;
  void add(const CollectiveFact& fact) override { job_.collective_facts.push_back(fact); }

 private:
  Job& job_;
};

}  // namespace

// For the tracks of one write.
class RecentJobs::Adder final : public Sink {
 public:
  explicit Adder(RecentJobs& jobs) : jobs_(jobs) {}
  using Sink::add;

  Rows& rows_of(std::string_view job) {
    auto known = jobs_.jobs_.find(job);
    if (known == jobs_.jobs_.end()) known = jobs_.jobs_.try_emplace(std::string(job)).first;
    return known->second;
  }

  void add(const StepRecord& step) override {
    if (step.time < jobs_.from_) return;
    Rows& rows = rows_of(step.job);
    if (rows.steps.append(step)) rows.changed = ++jobs_.news_;
    if (!step.checkpoint_path.empty()) ++jobs_.news_;
  }

  void add(const CollectiveFact& fact) override {
    const Heartbeat& heartbeat = beat_in(fact);
    if (heartbeat.time < jobs_.from_) return;
    Rows& rows = rows_of(fact.job);
    std::vector<CollectiveFact>& beats =
        rows.heartbeats[{heartbeat.rank, heartbeat.phase.starts_with(beat::kOfPlugin)}];
    if (beats.empty() || is_last_word(fact) || is_last_word(beats.back()))
      rows.changed = ++jobs_.news_;
    const auto same = std::ranges::equal_range(beats, heartbeat.time, {}, time_of_beat);
    if (std::ranges::any_of(same, [&](const CollectiveFact& known) {
          return beat_in(known).phase == heartbeat.phase;
        }))
      return;
    beats.insert(same.end(), fact);
    Time& from = touched_.try_emplace(&beats, kForever).first->second;
    from = std::min(from, heartbeat.time);
  }

  void finish() {
    for (const auto& [beats, from] : touched_) thin_out(*beats, from);
  }

 private:
  RecentJobs& jobs_;
  // With the time of the earliest that was added.
  std::map<std::vector<CollectiveFact>*, Time> touched_;
};

void RecentJobs::add(std::span<const Track> tracks, Time from) {
  const std::scoped_lock lock(mutex_);
  if (from > from_) {
    from_ = from;
    for (auto& [name, rows] : jobs_) rows.forget_before(from);
    std::erase_if(jobs_, [](const auto& job) {
      const Rows& rows = job.second;
      return rows.steps.runs().empty() && rows.heartbeats.empty() && rows.calls.empty();
    });
  }
  Adder adder(*this);
  for (const Track& track : tracks) {
    if (holds_calls(track.key)) {
      add_calls(track, adder.rows_of(job_of_track(track.key)));
    } else {
      replay_track(track, adder);
    }
  }
  adder.finish();
}

void RecentJobs::add_calls(const Track& track, Rows& rows) {
  const size_t width = row_width(track.key);
  Track* known = nullptr;
  for (size_t at = 0; at < track.numbers.size(); at += width) {
    const auto row = std::span(track.numbers).subspan(at, width);
    if (row.front() < from_) continue;
    if (known == nullptr)
      known = &rows.calls.try_emplace(track.key, Track{track.key}).first->second;
    if (known->numbers.empty()) rows.changed = ++news_;
    known->numbers.insert(known->numbers.end(), row.begin(), row.end());
  }
}

void RecentJobs::Rows::forget_before(Time time) {
  steps.forget_before(time);
  for (auto& [rank, beats] : heartbeats)
    beats.erase(beats.begin(), std::ranges::lower_bound(beats, time, {}, time_of_beat));
  std::erase_if(heartbeats, [](const auto& rank) { return rank.second.empty(); });
  for (auto& [key, track] : calls) {
    tidy_rows(track);
    const auto width = static_cast<std::ptrdiff_t>(row_width(key));
    auto kept = track.numbers.begin();
    while (kept != track.numbers.end() && *kept < time) kept += width;
    track.numbers.erase(track.numbers.begin(), kept);
  }
  std::erase_if(calls, [](const auto& track) { return track.second.numbers.empty(); });
}

void RecentJobs::Rows::tell_collectives(Sink& sink) {
  for (const auto& [rank, beats] : heartbeats) {
    for (const CollectiveFact& fact : beats) sink.add(fact);
  }
  for (auto& [key, track] : calls) {
    tidy_rows(track);
    replay_track(track, sink);
  }
}

uint64_t RecentJobs::news() const {
  const std::scoped_lock lock(mutex_);
  return news_;
}

bool RecentJobs::has_changed(const Job& job, uint64_t news) const {
  const std::scoped_lock lock(mutex_);
  const auto changed = [&](const std::string& name) {
    const auto rows = jobs_.find(name);
    return rows != jobs_.end() && rows->second.changed > news;
  };
  return changed(job.id) || std::ranges::any_of(job.aliases, changed) ||
         std::ranges::any_of(job.written_as, changed);
}

size_t RecentJobs::runs() const {
  const std::scoped_lock lock(mutex_);
  size_t runs = 0;
  for (const auto& [name, rows] : jobs_) runs += rows.steps.runs().size();
  return runs;
}

std::set<std::string> RecentJobs::names() const {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> names;
  for (const auto& [name, rows] : jobs_) names.insert(name);
  return names;
}

uint64_t RecentJobs::tell(Collector& collector) {
  const std::scoped_lock lock(mutex_);
  for (auto& [name, rows] : jobs_) {
    rows.steps.seal();
    if (!rows.steps.runs().empty()) collector.add_steps(name, rows.steps);
    rows.tell_collectives(collector);
  }
  return news_;
}

void RecentJobs::refill(Job& job, uint64_t news) {
  const std::scoped_lock lock(mutex_);
  for (const std::string& name : job.written_as) {
    const auto found = jobs_.find(name);
    if (found == jobs_.end()) continue;
    Rows& rows = found->second;
    rows.steps.seal();
    job.steps.refill(rows.steps);
    if (FactsOfJob sink(job); rows.changed <= news) rows.tell_collectives(sink);
  }
}

bool RecentJobs::keeps(const CollectiveFact& fact) {
  const auto* const heartbeat = std::get_if<Heartbeat>(&fact.what);
  return heartbeat != nullptr ? heartbeat->stack.empty()
                              : std::holds_alternative<CollectiveTimings>(fact.what);
}

}  // namespace yg
