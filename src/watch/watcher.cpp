#include "watch/watcher.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "answers/load.h"

namespace yg {
namespace {

// Older data is history, such as a past incident's files, and wakes nobody.
constexpr double kStaleSeconds = 3600;

// A round over a vast job takes seconds, and somebody is waiting for each question and write. On
// Linux this holds for one thread, and those that it starts. It then has a third of another's
// share.
void give_way_to_other_threads() {
  constexpr int kNicer = 5;
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + kNicer);
}

// A sender's clock may be a little ahead of ours.
Interval up_to_newest(Interval period, const View& view) {
  return {period.from, std::max(period.to, view.snapshot.newest_time().value_or(period.to))};
}

// The samples that are missing may be those of the slow part, or all of a job that seems to have
// ended.
void doubt_calm(Board& board) {
  board.round.partial = true;
  std::set<std::string_view> seen_by_itself;
  for (const Board::Entry& job : board.jobs) {
    if (job.diagnosis.basis > Basis::kExporters) seen_by_itself.insert(job.diagnosis.job);
  }
  for (auto& [id, calm] : board.round.calm) {
    const bool sure = calm == Calm::kEnded
                          ? board.view->snapshot.find_job(id)->attempts.back().scheduled
                          : seen_by_itself.contains(id);
    if (!sure) calm = Calm::kObscured;
  }
}

}  // namespace

Watcher::Watcher(WatchOptions options, Store& store, KeptJoin* kept, const Catalog& catalog,
                 Health& health, Log log, Team* team)
    : options_(std::move(options)),
      store_(store),
      kept_(kept),
      catalog_(catalog),
      health_(health),
      team_(team),
      desk_(options_.receivers, options_.site, store, team, health, std::move(log)) {}

void Watcher::start() {
  routine_.emplace([this, has_yielded = false](const std::stop_token& stop) mutable {
    if (!std::exchange(has_yielded, true)) give_way_to_other_threads();
    const Time start = wall_clock();
    look(stop);
    const double took = std::clamp(wall_clock() - start, 0.0, 300.0);
    return std::max(options_.interval - took, took);
  });
}

std::shared_ptr<Board> Watcher::judge_all(Interval period) {
  const uint64_t revision = store_.revision();
  if (judged_revision_ == revision) return nullptr;
  const auto view = std::make_shared<const View>(load_view(
      store_, catalog_, Selection{{period.from, kForever}}, {.zone = options_.zone}, kept_));
  auto board =
      std::make_shared<Board>(judge_jobs(view, up_to_newest(period, *view), options_.ignored_jobs));
  judged_revision_ = revision;
  return board;
}

std::shared_ptr<Board> Watcher::judge_share(Interval period, const std::stop_token& stop) {
  Team::Share share = team_->follow(period, options_.zone, desk_.suffering(), stop);
  if (!share.view) return nullptr;
  auto board = std::make_shared<Board>(judge_jobs(share.view, up_to_newest(period, *share.view),
                                                  options_.ignored_jobs, &share.jobs));
  board->round.jobs = std::move(share.jobs);
  if (!share.view->gaps.empty()) doubt_calm(*board);
  return board;
}

void Watcher::renew_board(Time newest, const std::stop_token& stop) {
  const Time start = wall_clock();
  const Interval period{newest - options_.horizon, newest};
  std::shared_ptr<Board> board = team_ == nullptr ? judge_all(period) : judge_share(period, stop);
  if (!board) return;
  const std::vector<std::string>& damage = board->view->damage;
  health_.report("stored data", damage.empty() ? "" : damage.front());
  board->round.stale = store_.clock() - newest > kStaleSeconds;
  board->seconds = wall_clock() - start;
  std::shared_ptr<const Board> last = std::move(board);
  const std::scoped_lock lock(mutex_);
  board_.swap(last);
}

void Watcher::look(const std::stop_token& stop) {
  std::string problem;
  const auto attempt = [&](const auto& work) {
    try {
      work();
    } catch (const std::exception& error) {
      problem = fmt::format("jobs are not being judged: {}", error.what());
    }
  };
  attempt([&] {
    if (const std::optional<Time> newest = store_.newest()) renew_board(*newest, stop);
  });
  if (stop.stop_requested()) return;
  // Other servers' alerts go out even where this one cannot judge.
  attempt([&] { desk_.review(problem.empty() ? board().get() : nullptr); });
  health_.report("watch", problem);
  desk_.remind();
}

std::shared_ptr<const Board> Watcher::board() const {
  const std::scoped_lock lock(mutex_);
  return board_;
}

}  // namespace yg
