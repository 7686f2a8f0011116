#include "sim/truth.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>

namespace yg::sim {
namespace {

using TruthJson = nlohmann::ordered_json;

std::string_view verdict_of(const Incident& incident) {
  if (incident.faults.empty()) return "healthy";
  if (incident.plan.shape == Shape::kCrash) return "failed";
  return incident.plan.shape == Shape::kHang ? "hung" : "degraded";
}

// Against the same steps with no fault. A step under way at either end of the data counts in part.
double lost_gpu_hours(const Incident& incident) {
  const World& world = incident.world;
  const std::vector<Step>& steps = incident.timeline.steps();
  double seconds = 0;
  for (const Step& step : steps) {
    const double seen = world.period.clipped_to({step.start, step.end()}).length();
    seconds += step.lost_s * seen / step.length();
  }
  if (world.job.stall) {
    seconds +=
        world.period.clipped_to({incident.timeline.stopped_at(), world.job.allocation.held.to})
            .length();
  }
  return std::round(seconds * world.job.ranks / 3.6) / 1000;
}

// Where the job's GPU-hours within the data went, in the terms of docs/yield.md.
TruthJson describe_ledger(const Incident& incident) {
  const Job& job = incident.world.job;
  const Interval period = incident.world.period;
  Interval held = period.clipped_to(job.allocation.held);
  double reserved = held.length();
  std::map<std::string, double> lost;
  lost["startup"] = held.clipped_to({held.from, job.first_step_at}).length();
  lost[job.stall ? "hung" : "idle"] =
      held.clipped_to({incident.timeline.stopped_at(), held.to}).length();
  if (job.requeue) {
    const Interval again = period.clipped_to(job.requeue->allocation.held);
    lost["startup"] += job.requeue->first_step_at - again.from;
    reserved += again.length();
    held.to = again.to;
  }
  double sound_s = 0;
  double batches = 0;
  for (const Step& step : incident.timeline.steps()) {
    const StepExcess& excess = step.excess;
    const Time trained = step.start + step.training_s;
    const double seen = held.clipped_to({step.start, trained}).length() / step.training_s;
    const double sound = step.training_s - excess.compiling_s - excess.data_s - excess.transfer_s -
                         excess.straggler_s - excess.compute_s;
    sound_s += sound;
    batches += step.batch;
    lost["startup"] += seen * excess.compiling_s;
    lost["data_wait"] += seen * excess.data_s;
    lost["communication"] += seen * excess.transfer_s;
    lost["straggler_wait"] += seen * excess.straggler_s;
    lost["slow_compute"] += seen * excess.compute_s;
    lost["checkpoint"] += held.clipped_to({trained, step.end()}).length();
    if (step.redone) lost["redone"] += seen * sound;
  }
  const double hours = job.ranks / 3600.0;
  double useful = reserved * hours;
  for (auto& [kind, amount] : lost) useful -= amount *= hours;
  return {{"from", held.from},          {"to", held.to}, {"reserved_gpu_hours", reserved * hours},
          {"useful_gpu_hours", useful}, {"lost", lost},  {"sound_step_s", sound_s / batches}};
}

// The loss can be known where step times are, along with what they would have been: from the
// job's past or, for a fault that was always there, from the culprit's peers.
bool loss_is_knowable(const Incident& incident) {
  const Plan& plan = incident.plan;
  if (plan.faults.empty() || plan.setup.evidence > Evidence::kLog) return false;
  if (plan.shape != Shape::kFromStart) return plan.shape != Shape::kCrash;
  return plan.setup.evidence == Evidence::kSteps &&
         std::ranges::all_of(plan.faults, [](const Fault* fault) {
           return fault->layer != Layer::kJob && fault->phase != Phase::kCommunication;
         });
}

// Only step records split a step into phases.
std::optional<Phase> knowable_phase(const Incident& incident) {
  const Plan& plan = incident.plan;
  if (plan.faults.empty() || plan.setup.evidence != Evidence::kSteps || incident.world.job.stall) {
    return std::nullopt;
  }
  const std::optional<Phase> phase = plan.faults.front()->phase;
  return plan.faults.back()->phase == phase ? phase : std::nullopt;
}

void add_onset(TruthJson& truth, const Incident& incident) {
  truth["onset"] = nullptr;
  if (incident.faults.empty() || incident.plan.shape == Shape::kFromStart) return;
  const Course& course = incident.faults.front().course;
  double within = std::max(90.0, 2 * incident.world.site.scrape_s) + course.ramp_s / 2;
  Time onset = course.start;
  if (incident.faults.front().fault->phase == Phase::kCheckpoint) {
    // The device slows at one time and the job at its next checkpoint; either is right.
    const std::vector<Step>& steps = incident.timeline.steps();
    const auto first = std::ranges::find_if(steps, [&](const Step& step) {
      return step.start >= course.start && step.checkpoint_s > 0;
    });
    if (first != steps.end()) onset = (course.start + first->end()) / 2;
    within += onset - course.start;
  }
  truth["onset"] = std::llround(onset);
  truth["onset_within"] = std::llround(within);
}

TruthJson describe_planted(const Planted& planted) {
  const auto finite = [](Time time) {
    return std::isfinite(time) ? TruthJson(std::llround(time)) : TruthJson();
  };
  return {{"fault", planted.fault->name},
          {"culprit", planted.culprit},
          {"impaired", planted.impaired},
          {"from", finite(planted.course.start)},
          {"until", finite(planted.course.end)}};
}

}  // namespace

std::string describe_truth(const Incident& incident) {
  const Plan& plan = incident.plan;
  std::string names;
  TruthJson causes = TruthJson::array();
  TruthJson planted = TruthJson::array();
  bool drain = false;
  for (const Planted& each : incident.faults) {
    names.append(names.empty() ? "" : ",").append(each.fault->name);
    planted.push_back(describe_planted(each));
    if (!plan.reveals(*each.fault)) continue;
    causes.push_back(each.culprit);
    drain = drain || each.fault->drain;
  }

  const std::optional<Phase> phase = knowable_phase(incident);
  const double lost = lost_gpu_hours(incident);
  TruthJson truth;
  truth["job"] = std::to_string(incident.world.job.allocation.id);
  truth["verdict"] = verdict_of(incident);
  truth["causes"] = causes;
  truth["drain"] = drain;
  truth["phase"] = phase ? TruthJson(name_of(*phase)) : TruthJson();
  add_onset(truth, incident);
  truth["lost_gpu_hours"] = loss_is_knowable(incident) ? TruthJson(lost) : TruthJson();
  // A diagnosis is about the last attempt, which is not the one that the fault was planted in.
  if (incident.world.job.requeue) {
    for (const char* key : {"verdict", "causes", "drain", "phase", "onset", "lost_gpu_hours"})
      truth[key] = nullptr;
  }
  truth["fault"] = names.empty() ? "none" : names;
  truth["shape"] =
      names.empty() ? TruthJson() : TruthJson(kShapeNames.at(static_cast<size_t>(plan.shape)));
  truth["evidence"] = kEvidenceNames.at(static_cast<size_t>(plan.setup.evidence));
  truth["fabric"] = kFabricNames.at(static_cast<size_t>(plan.setup.fabric));
  truth["seed"] = incident.seed;
  truth["gpus"] = plan.setup.gpus;
  truth["planted"] = {{"faults", planted}, {"decoys", incident.decoys}, {"lost_gpu_hours", lost}};
  truth["planted"]["ledger"] = describe_ledger(incident);
  return truth.dump(2) + "\n";
}

}  // namespace yg::sim
