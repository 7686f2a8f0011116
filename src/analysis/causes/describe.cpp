#include "analysis/causes/describe.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include "model/shell_word.h"

namespace yg {
namespace {

constexpr size_t kMostEvidence = 12;
constexpr size_t kMostClauses = 3;
constexpr double kDrainScore = 0.7;

// Empty where the command needs a name that is not known.
std::string command_for(const Scope& scope, const Finding& finding) {
  const Graph& graph = scope.graph;
  const Entity& entity = graph[finding.entity];
  const EntityRef owner = entity.kind == EntityKind::kPort ? entity.owner : finding.entity;
  const bool at_switch = graph[owner].kind == EntityKind::kSwitch;
  EntityRef host = graph.host_of(finding.entity);
  if (host == kNoEntity && !finding.anomalies.empty())
    host = graph.host_of(finding.anomalies.front().entity);
  std::string device = entity.kind == EntityKind::kHost ? "" : entity.name;
  if (device.empty() && !finding.anomalies.empty() && finding.anomalies.front().event != nullptr) {
    const std::string& address = finding.anomalies.front().event->pci_address;
    device = address.empty() || address.find('.') != std::string::npos ? address : address + ".0";
  }
  const std::map<std::string_view, std::string> names = {
      {"host", host == kNoEntity ? "" : graph[host].name},
      {"device", device},
      {"switch", at_switch ? graph[owner].name : ""},
      {"guid", at_switch ? graph[owner].serial : ""},
      {"port", entity.kind == EntityKind::kPort ? entity.name : ""},
      {"rank", entity.kind == EntityKind::kRank ? entity.name : ""},
      {"job", entity.kind == EntityKind::kJob ? entity.name
                                              : (scope.job == nullptr ? "" : scope.job->id)}};

  const Fault& fault = *finding.fault;
  std::string command =
      at_switch && !fault.confirm_at_switch.empty() ? fault.confirm_at_switch : fault.confirm_with;
  for (const auto& [name, value] : names) {
    const std::string field = fmt::format("{{{}}}", name);
    // One that would need quoting is left for the user to fill in.
    std::string word(is_plain_word(value) ? value : "");
    if (word.empty() || (name == "host" && word == "unknown")) {
      word = name;
      std::ranges::transform(word, word.begin(),
                             [](char c) { return static_cast<char>(c - 'a' + 'A'); });
    }
    for (size_t at = command.find(field); at != std::string::npos;
         at = command.find(field, at + word.size())) {
      command.replace(at, field.size(), word);
    }
  }
  return command;
}

std::string summary_of(const Scope& scope, const Finding& finding) {
  std::vector<std::string> clauses;
  std::set<std::string_view> told;
  Time since = kForever;
  for (const Anomaly& anomaly : finding.anomalies) {
    if (clauses.size() == kMostClauses || !told.insert(anomaly.evidence.signal).second) continue;
    clauses.push_back(anomaly.summary);
    if (clauses.size() == 1) since = anomaly.evidence.since.value_or(kForever);
  }
  std::string summary =
      fmt::format("{}{}{}", finding.lead, finding.lead.empty() || clauses.empty() ? "" : ": ",
                  fmt::join(clauses, ", "));
  if (std::isfinite(since))
    summary += fmt::format(" ({} {})", finding.anomalies.front().rare() ? "at" : "since",
                           scope.clock(since));
  return summary;
}

std::vector<std::string> path_of(const Scope& scope, const Finding& finding) {
  std::vector<EntityRef> path = scope.subgraph.path_to(finding.entity);
  if (scope.job != nullptr && scope.subgraph.find(finding.entity) == nullptr) {
    // Another job is reached through the place where the two meet.
    const EntityRef meeting =
        finding.anomalies.size() > 1 ? finding.anomalies[1].entity : scope.job->entity;
    path = scope.subgraph.path_to(meeting);
    path.push_back(finding.entity);
  }
  std::vector<std::string> ids;
  ids.reserve(path.size());
  for (const EntityRef entity : path) ids.push_back(scope.graph[entity].id);
  return ids;
}

// Whether it was all logged before its host's latest start, which may have mended it.
bool is_of_an_earlier_boot(const Scope& scope, const Finding& finding) {
  const EntityRef owner = scope.graph.owner_of(finding.entity);
  const auto boots = scope.snapshot.boots.find(owner == kNoEntity ? finding.entity : owner);
  if (boots == scope.snapshot.boots.end()) return false;
  Time first = kForever;
  Time last = -kForever;
  for (const Anomaly& anomaly : finding.anomalies) {
    if (!anomaly.rare() || anomaly.starts.empty()) return false;
    last = std::max(last, std::ranges::max(anomaly.starts));
    first = std::min(first, std::ranges::min(anomaly.starts));
  }
  const auto failed_to_mend = [&](Time boot) { return boot > first && boot < last; };
  if (std::ranges::any_of(boots->second, failed_to_mend)) return false;
  const auto is_since = [&](Time time) { return time > last && time <= scope.now; };
  // A job's scope ends with the job, and the fault may have come back after that.
  const auto recurs = [&](const DeviceEvent& event) {
    return event.entity == finding.entity && !event.rule->fault.empty() && event.time &&
           is_since(*event.time);
  };
  return std::isfinite(last) && std::ranges::any_of(boots->second, is_since) &&
         std::ranges::none_of(scope.snapshot.events, recurs);
}

}  // namespace

Cause describe_cause(const Scope& scope, const Finding& finding) {
  Cause cause{scope.graph[finding.entity].id, finding.fault->name,
              std::round(100 * std::min(finding.score, 0.99)) / 100, summary_of(scope, finding),
              path_of(scope, finding)};
  for (const Anomaly& anomaly : finding.anomalies) {
    if (cause.evidence.size() < kMostEvidence) cause.evidence.push_back(anomaly.evidence);
  }
  for (const Evidence& evidence : finding.further_evidence) {
    const bool repeated = std::ranges::any_of(cause.evidence, [&](const Evidence& known) {
      return known.entity == evidence.entity &&
             (known.signal == evidence.signal || evidence.signal == "cable");
    });
    if (!repeated && cause.evidence.size() < 2 * kMostEvidence) cause.evidence.push_back(evidence);
  }

  const Subgraph::Member* member = scope.subgraph.find(finding.entity);
  cause.action = {finding.fault->drain, finding.fault->advice, command_for(scope, finding)};
  std::string_view reservation;
  if (member != nullptr && member->assumed)
    reservation = "Nothing says for certain that the job has this device.";
  if (finding.score < kDrainScore) reservation = "The evidence is not strong.";
  if (is_of_an_earlier_boot(scope, finding))
    reservation = "The host has restarted since, and has not logged it again.";
  if (finding.never_drain)
    reservation = "Other devices suffer alike, so look first for what they share.";
  if (cause.action.drain && !reservation.empty()) {
    cause.action.drain = false;
    cause.action.advice =
        fmt::format("{} Only if it is confirmed: {}", reservation, cause.action.advice);
  }
  return cause;
}

Observation describe_observation(const Scope& scope, const Finding& finding) {
  return {scope.graph[finding.entity].id, finding.fault->name, summary_of(scope, finding),
          finding.doubt};
}

}  // namespace yg
