#include "watch/judge.h"

#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "analysis/diagnose.h"
#include "report/json.h"
#include "watch/blame.h"
#include "watch/training.h"

namespace yg {
namespace {

// A job that hardware has ended stays an incident for this long, since the next job may land there.
constexpr double kSecondsAfterEnd = 1800;
constexpr double kPresentSeconds = 600;

bool is_ignored(const Job& job, const std::vector<std::string>& patterns) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), job.id.c_str(), 0) == 0 ||
           fnmatch(pattern.c_str(), job.name.c_str(), 0) == 0;
  });
}

// A large loss that is over would otherwise hide a new one, or lend it its cause and its cost.
Diagnosis present_trouble(ExaminedJob& job, const Diagnosis& whole) {
  if (whole.verdict != Verdict::kDegraded || !whole.period) return whole;
  const Time now = whole.period->to;
  const Diagnosis present = job.diagnose(kPresentSeconds);
  // Spells that were far apart leave a diagnosis waiting for the next. Checkpoints are sure to
  // come.
  if (present.verdict == Verdict::kHealthy && !whole.until && whole.phase != Phase::kCheckpoint) {
    Diagnosis lapsed = whole;
    lapsed.until = now - kPresentSeconds;
    return lapsed;
  }
  const bool lasts = present.verdict == Verdict::kDegraded && !present.until;
  if (!lasts || !present.onset || (!whole.until && present.onset <= whole.onset)) return whole;
  return job.diagnose(std::max(now - *present.onset, 1.0));
}

Calm calm_of(const Diagnosis& diagnosis, const JobStanding& standing) {
  if (standing.ended || diagnosis.verdict == Verdict::kFailed) return Calm::kEnded;
  if (diagnosis.verdict == Verdict::kHealthy) return Calm::kSteady;
  if (diagnosis.until) return Calm::kRecovered;
  return standing.state == JobState::kRunning ? Calm::kObscured : Calm::kUnknown;
}

Sighting sighting_of(const View& view, const Job& job, const Diagnosis& diagnosis, Time now) {
  Sighting sighting{{job.id, job.name, job.user, diagnosis.verdict, diagnosis.summary,
                     diagnosis.onset, diagnosis.gpus, diagnosis.throughput_loss,
                     diagnosis.lost_gpu_hours, now, "", to_json(diagnosis)}};
  for (const Cause& cause : diagnosis.causes)
    sighting.blames.push_back(blame_for(view.snapshot, cause, job, now));
  for (const Blame& blame : sighting.blames) {
    if (!blame.jobs_own && is_drained(view.snapshot, blame.host, now))
      sighting.drained_hosts.insert(blame.host);
  }
  return sighting;
}

// Its owner hears of a crash from the scheduler. One that hardware caused is the operator's news.
bool ended_by_hardware(const Sighting& sighting, Time now) {
  return !sighting.blames.empty() && !sighting.blames.front().jobs_own &&
         sighting.victim.onset.value_or(-kForever) > now - 2 * kSecondsAfterEnd;
}

void judge_job(const Job& job, JobStanding standing, bool ignored, Board& board) {
  const View& view = *board.view;
  const Time now = board.round.period.to;
  ExaminedJob examined(view.snapshot, job.id, view.period);
  Diagnosis whole = diagnose(view, examined);
  const Diagnosis trouble = standing.ended ? whole : present_trouble(examined, whole);
  const bool failed = trouble.verdict == Verdict::kFailed;
  const bool lasts =
      trouble.verdict < Verdict::kUnknown && !trouble.until && (failed || !standing.ended);
  std::optional<Sighting> sighting;
  if (lasts && !ignored && is_more_than_idleness(view, job, trouble))
    sighting = sighting_of(view, job, trouble, now);
  if (sighting && (!failed || ended_by_hardware(*sighting, now))) {
    board.round.sightings.push_back(std::move(*sighting));
  } else {
    board.round.calm[job.id] = ignored ? Calm::kEnded : calm_of(trouble, standing);
  }
  const bool recovered = trouble.verdict == Verdict::kDegraded && !lasts && !standing.ended;
  const Verdict present = !recovered                                 ? trouble.verdict
                          : view.damage.empty() && view.gaps.empty() ? Verdict::kHealthy
                                                                     : Verdict::kUnknown;
  board.jobs.push_back({std::move(whole), std::move(standing), present});
}

}  // namespace

Board judge_jobs(std::shared_ptr<const View> view, Interval period,
                 const std::vector<std::string>& ignored, const std::set<std::string>* only) {
  Board board{.view = std::move(view), .round = {period}};
  const Snapshot& snapshot = board.view->snapshot;
  for (const Job& job : snapshot.jobs) {
    // An earlier job of the same number is over.
    if (snapshot.find_job(job.id) != &job || (only != nullptr && !only->contains(job.id))) continue;
    JobStanding standing = standing_of(*board.view, job.id);
    if (standing.state == JobState::kPending || standing.period.to < period.to - kSecondsAfterEnd) {
      board.round.calm[job.id] = Calm::kEnded;
    } else {
      judge_job(job, std::move(standing), is_ignored(job, ignored), board);
    }
  }
  std::ranges::stable_sort(board.jobs, {}, [](const Board::Entry& job) {
    return std::pair(job.present, -job.diagnosis.lost_gpu_hours.value_or(0));
  });
  return board;
}

}  // namespace yg
