#include "analysis/causes/failed_transfers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/causes/cabling.h"
#include "model/failed_transfer.h"

namespace yg {
namespace {

class FailedTransfers {
 public:
  FailedTransfers(const Scope& scope, const Stop& stop) : scope_(scope), stop_(stop) {
    for (const JobEvent& event : scope.job->events) {
      const bool timely =
          !event.time || (*event.time >= stop.doubt.from && *event.time <= scope.now);
      const auto transfer = failed_transfer_in(event.text);
      if (!transfer || !timely || event.host.empty()) continue;
      reports_.push_back({&event, *transfer});
      pairs_.insert(std::minmax(event.host, transfer->peer));
    }
  }

  [[nodiscard]] std::string describe() const {
    if (reports_.empty()) return {};
    const std::string_view when = had_worked()     ? ", after it had worked"
                                  : never_worked() ? ", before it had ever worked"
                                                   : "";
    const auto& [one, other] = *pairs_.begin();
    return fmt::format("; transfers failed between {}{}",
                       pairs_.size() == 1 ? fmt::format("{} and {}", one, other)
                                          : fmt::format("{} pairs of hosts", pairs_.size()),
                       when);
  }

  void add_to(std::vector<Finding>& findings) const {
    if (reports_.empty()) return;
    const auto known = std::ranges::find_if(findings, &Finding::holds);
    if (known != findings.end() && !known->anomalies.empty()) {
      if (known->fault->family == Fault::Family::kLink) add_evidence(*known);
      return;
    }
    Finding finding = shared_end();
    if (finding.entity == kNoEntity) finding = shared_switch();
    if (never_worked()) {
      if (finding.entity == kNoEntity)
        finding = {.entity = scope_.job->entity, .lead = "its first transfers failed"};
      finding.fault = &scope_.catalog.fault("fabric-settings");
    } else {
      finding.fault = &scope_.catalog.fault("failed-transfers");
    }
    if (finding.entity == kNoEntity) return;
    finding.score = 0.6;
    add_evidence(finding);
    findings.push_back(std::move(finding));
  }

 private:
  struct Report {
    const JobEvent* event;
    FailedTransfer transfer;
  };

  [[nodiscard]] bool had_worked() const {
    return stop_.basis != Basis::kNone || std::ranges::any_of(reports_, [](const Report& one) {
             return one.event->step.has_value();
           });
  }

  // A log with no steps may be of a framework that is not known, so the job must also be young.
  [[nodiscard]] bool never_worked() const {
    constexpr double kLongestLaunch = 900;
    Time failed = scope_.ended() ? scope_.period.to : kForever;
    for (const auto& [event, transfer] : reports_)
      failed = std::min(failed, event->time.value_or(kForever));
    const bool seen_to_rest =
        !scope_.subgraph.of(EntityKind::kGpu).empty() &&
        scope_.snapshot.signals.period().from <= scope_.attempt().period.from &&
        scope_.snapshot.signals.watches(scope_.subgraph.of(EntityKind::kGpu).front(),
                                        "tensor_active");
    return !had_worked() &&
           (seen_to_rest || failed - scope_.attempt().period.from <= kLongestLaunch);
  }

  [[nodiscard]] EntityRef find_host(std::string_view name) const {
    return scope_.graph.find(entity_id(EntityKind::kHost, {name})).value_or(kNoEntity);
  }

  [[nodiscard]] EntityRef find_nic(std::string_view host_name, std::string_view device) const {
    const EntityRef host = find_host(host_name);
    if (host == kNoEntity) return kNoEntity;
    for (const EntityRef nic : scope_.graph.parts(host, EntityKind::kNic)) {
      if (scope_.graph[nic].name == device) return nic;
    }
    return kNoEntity;
  }

  // The one host that is an end of them all, or its NIC where it names only one.
  [[nodiscard]] Finding shared_end() const {
    if (pairs_.size() < 2) return {};
    for (const std::string& end : {pairs_.begin()->first, pairs_.begin()->second}) {
      if (!std::ranges::all_of(pairs_,
                               [&](auto& pair) { return pair.first == end || pair.second == end; }))
        continue;
      std::set<std::string_view> devices;
      std::set<std::string_view> others;
      for (const auto& [event, transfer] : reports_) {
        if (event->host == end) devices.insert(transfer.device);
        others.insert(event->host == end ? transfer.peer : event->host);
      }
      // One other host may go by its name in one line and by its address in another.
      if (others.size() == 2 && std::ranges::count_if(others, [&](auto other) {
                                  return find_host(other) != kNoEntity;
                                }) == 1)
        continue;
      EntityRef entity = devices.size() == 1 ? find_nic(end, *devices.begin()) : kNoEntity;
      if (entity == kNoEntity) entity = find_host(end);
      return {.entity = entity,
              .lead = fmt::format("it is one end of every failed transfer, with {} other hosts",
                                  others.size())};
    }
    return {};
  }

  // Errors between many hosts, all at NICs under one switch.
  [[nodiscard]] Finding shared_switch() const {
    const auto switch_above = [&](EntityRef nic) {
      const EntityRef port = nic == kNoEntity ? kNoEntity : far_end_of(scope_, nic);
      return port == kNoEntity ? kNoEntity : scope_.graph[port].owner;
    };
    std::set<EntityRef> switches;
    std::set<std::string_view> hosts;
    for (const auto& [event, transfer] : reports_) {
      // A peer that is not known may be the one end that they share.
      if (find_host(transfer.peer) == kNoEntity) return {};
      switches.insert(switch_above(find_nic(event->host, transfer.device)));
      hosts.insert(event->host);
    }
    if (hosts.size() < 3 || switches.size() > 1) return {};
    return {.entity = *switches.begin(),
            .lead = fmt::format("transfers failed at {} hosts, all at NICs that hang from it",
                                hosts.size())};
  }

  void add_evidence(Finding& finding) const {
    for (const auto& [event, transfer] : reports_) {
      finding.further_evidence.push_back({.entity = entity_id(EntityKind::kHost, {event->host}),
                                          .signal = "log",
                                          .since = event->time,
                                          .detail = event->text});
    }
  }

  const Scope& scope_;
  const Stop& stop_;
  std::vector<Report> reports_;
  std::set<std::pair<std::string, std::string>> pairs_;
};

}  // namespace

void add_failed_transfers(const Scope& scope, const Stop& stop, std::vector<Finding>& findings) {
  FailedTransfers(scope, stop).add_to(findings);
}

std::string describe_failed_transfers(const Scope& scope, const Stop& stop) {
  return FailedTransfers(scope, stop).describe();
}

}  // namespace yg
