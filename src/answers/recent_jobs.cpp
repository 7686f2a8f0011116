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
    Beats& of_rank =
        rows.heartbeats[{heartbeat.rank, heartbeat.phase.starts_with(beat::kOfPlugin)}];
    std::vector<CollectiveFact>& beats = of_rank.facts;
    if (beats.empty() || is_last_word(fact) || is_last_word(beats.back()))
      rows.changed = ++jobs_.news_;
    if (beats.empty()) of_rank.born = jobs_.news_;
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
  if (from > from_) forget_before(from);
  Adder adder(*this);
  for (const Track& track : tracks) {
    if (holds_calls(track.key)) {
      add_calls(track, adder.rows_of(job_of_track(track.key)));
    } else {
      replay_track(track, adder);
    }
    for (size_t at = 0, width = row_width(track.key); at < track.numbers.size();
         at += width, ++rows_)
      span_.widen_to(track.numbers[at]);
  }
  adder.finish();
  keep_within_limit();
}

void RecentJobs::forget_before(Time time) {
  from_ = time;
  rows_ = 0;
  for (auto& [name, rows] : jobs_) {
    rows.forget_before(time);
    rows_ += rows.size();
  }
  std::erase_if(jobs_, [](const auto& job) { return job.second.size() == 0; });
}

void RecentJobs::keep_within_limit() {
  if (rows_ <= most_rows_) return;
  ++news_;
  // First to count them, and then a tenth of the time at a go, until there is some room.
  forget_before(std::max(from_, span_.from));
  while (rows_ > most_rows_ / 10 * 9) forget_before(from_ + std::max(1.0, (span_.to - from_) / 10));
}

void RecentJobs::add_calls(const Track& track, Rows& rows) {
  const size_t width = row_width(track.key);
  Track* known = nullptr;
  for (size_t at = 0; at < track.numbers.size(); at += width) {
    const auto row = std::span(track.numbers).subspan(at, width);
    if (row.front() < from_) continue;
    if (known == nullptr) {
      const auto [place, added] = rows.calls.try_emplace(track.key, Calls{{track.key}});
      if (added) place->second.born = rows.changed = ++news_;
      known = &place->second.track;
    }
    known->numbers.insert(known->numbers.end(), row.begin(), row.end());
  }
}

void RecentJobs::Rows::forget_before(Time time) {
  steps.forget_before(time);
  for (auto& [rank, beats] : heartbeats)
    beats.facts.erase(beats.facts.begin(),
                      std::ranges::lower_bound(beats.facts, time, {}, time_of_beat));
  std::erase_if(heartbeats, [](const auto& rank) { return rank.second.facts.empty(); });
  for (auto& [key, made] : calls) {
    std::vector<double>& numbers = made.track.numbers;
    tidy_rows(made.track);
    const auto width = static_cast<std::ptrdiff_t>(row_width(key));
    auto kept = numbers.begin();
    while (kept != numbers.end() && *kept < time) kept += width;
    numbers.erase(numbers.begin(), kept);
  }
  std::erase_if(calls, [](const auto& made) { return made.second.track.numbers.empty(); });
}

size_t RecentJobs::Rows::size() const {
  size_t size = 0;
  for (const auto& [source, run] : steps.runs()) size += run.size();
  for (const auto& [rank, beats] : heartbeats) size += beats.facts.size();
  for (const auto& [key, made] : calls) size += made.track.numbers.size() / row_width(key);
  return size;
}

void RecentJobs::Rows::tell_collectives(Sink& sink, uint64_t news) {
  for (const auto& [rank, beats] : heartbeats) {
    if (beats.born > news) continue;
    for (const CollectiveFact& fact : beats.facts) sink.add(fact);
  }
  for (auto& [key, made] : calls) {
    if (made.born > news) continue;
    tidy_rows(made.track);
    replay_track(made.track, sink);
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
    rows.tell_collectives(collector, news_);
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
    FactsOfJob sink(job);
    rows.tell_collectives(sink, news);
  }
}

bool RecentJobs::keeps(const CollectiveFact& fact) {
  const auto* const heartbeat = std::get_if<Heartbeat>(&fact.what);
  return heartbeat != nullptr ? heartbeat->stack.empty()
                              : std::holds_alternative<CollectiveTimings>(fact.what);
}

}  // namespace yg
