#include "remote/slurm/slurm_source.h"

#include <algorithm>

#include "model/clock.h"
#include "remote/slurm/attempts.h"
#include "remote/slurm/slurm_client.h"

namespace yg::remote {
namespace {

constexpr double kSecondsBetweenAccounts = 300;
// The controller tells the database of an end some time after it.
constexpr double kAccountingLag = 600;
// The store stops believing that a job runs, unless it is told so again.
constexpr double kSecondsBetweenRepeats = 6 * 3600;
constexpr double kLongestAbsence = 7 * 86400;

class SlurmSource {
 public:
  SlurmSource(const SlurmConfig& config, const Past& past, Intake& intake,
              const std::stop_token& stop)
      : client_(config, stop),
        intake_(intake),
        stop_(stop),
        last_seen_(past.last_seen),
        accounted_to_(past.last_seen) {
    for (const JobRecord& job : past.jobs) {
      if (job.state == JobState::kRunning && job.start) known_[job.id] = job;
    }
  }

  void record_nodes(SchedulerHosts& hosts) {
    std::vector<NodeRecord> nodes = client_.nodes();
    overlook_brief_silence(nodes);
    hosts.replace("slurm", nodes);
    intake_.take({.source = "slurm"}, [&](Sink& sink) {
      for (const NodeRecord& node : nodes) sink.add(ClusterFact{node});
    });
  }

  void record_jobs() {
    const std::vector<JobRecord> listed = client_.jobs();
    JobListing listing{.listed = listed, .now = wall_clock(), .last_seen = last_seen_};
    JobChanges changes = follow_attempts(known_, listing);
    // It also has the attempts that came and went between two listings, or while no server ran.
    std::vector<JobRecord> accounted;
    bool was_told = false;
    if (changes.guessed || listing.now >= next_accounts_) {
      was_told = attempt(intake_, "slurm accounting", stop_, [&] {
        accounted = client_.ended_jobs(
            std::clamp(listing.now - accounted_to_, 0.0, kLongestAbsence) + kAccountingLag);
      });
      if (stop_.stop_requested()) return;
      next_accounts_ = listing.now + kSecondsBetweenAccounts;
      listing.accounted = accounted;
      changes = follow_attempts(known_, listing);
    }
    const bool repeats = listing.now >= next_repeat_;
    for (const auto& [id, job] : changes.known) {
      if (repeats && job.state == JobState::kRunning && known_.contains(id))
        changes.records.push_back(job);
    }
    if (!changes.records.empty() || !accounted.empty()) {
      intake_.take({}, [&](Sink& sink) {
        for (const JobRecord& job : changes.records) sink.add(job);
        for (const JobRecord& job : accounted) sink.add(job);
      });
    }
    known_ = std::move(changes.known);
    last_seen_ = listing.now;
    if (repeats) next_repeat_ = listing.now + kSecondsBetweenRepeats;
    if (was_told) accounted_to_ = listing.now;
  }

 private:
  // A node that has just been resumed, or whose daemon restarts, is "not responding" for a moment.
  // One that Slurm has really given up on has a reason.
  void overlook_brief_silence(std::vector<NodeRecord>& nodes) {
    constexpr double kSecondsOfGrace = 30;
    const double now = steady_seconds();
    std::map<std::string, double> silent;
    for (NodeRecord& node : nodes) {
      if (node.state != NodeRecord::State::kDown || !node.reason.empty()) continue;
      const double since = silent_since_.try_emplace(node.host, now).first->second;
      silent.emplace(node.host, since);
      if (now - since < kSecondsOfGrace) node.state = NodeRecord::State::kUp;
    }
    silent_since_ = std::move(silent);
  }

  SlurmClient client_;
  Intake& intake_;
  std::stop_token stop_;
  KnownJobs known_;
  std::map<std::string, double> silent_since_;
  Time last_seen_;
  Time accounted_to_;
  Time next_accounts_ = 0;
  Time next_repeat_ = 0;
};

}  // namespace

void follow_slurm(const SlurmConfig& config, const Past& past, SchedulerHosts& hosts,
                  Intake& intake, const std::stop_token& stop) {
  SlurmSource source(config, past, intake, stop);
  repeat(stop, config.interval, [&] {
    attempt(intake, "slurm nodes", stop, [&] { source.record_nodes(hosts); });
    attempt(intake, "slurm jobs", stop, [&] { source.record_jobs(); });
  });
}

}  // namespace yg::remote
