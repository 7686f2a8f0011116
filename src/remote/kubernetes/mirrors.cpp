#include "remote/kubernetes/mirrors.h"

#include <algorithm>
#include <tuple>

#include "formats/kubernetes/objects.h"
#include "formats/text/strings.h"
#include "model/clock.h"

namespace yg::remote {
namespace {

auto content_of(const NodeRecord& node) {
  return std::tie(node.aliases, node.state, node.reason, node.since, node.model,
                  node.gpus_installed, node.gpus_usable);
}

auto content_of(const PodRecord& pod) {
  return std::tie(pod.owner, pod.host, pod.aliases, pod.gpus, pod.state, pod.start);
}

std::string key_of(const PodRecord& pod) { return pod.name_space + '/' + pod.name; }

bool has_ended(const PodRecord& pod) { return pod.state > JobState::kRunning; }

// An exporter's pod is no job, but its name and address stand for its node in its series.
bool is_of_interest(const PodRecord& pod) {
  return !pod.host.empty() && (!pod.owner.empty() || text::contains(pod.name, "exporter"));
}

}  // namespace

void NodeMirror::put(const text::Json& object) {
  NodeRecord node = node_of_object(object);
  if (node.host.empty()) return;
  if (auto cordon = cordon_of_object(object)) {
    changed_ |= cordons_.try_emplace(node.host, *std::move(cordon)).second;
  } else {
    changed_ |= cordons_.erase(node.host) > 0;
  }
  const auto [known, added] = nodes_.try_emplace(node.host);
  changed_ = changed_ || added || content_of(known->second) != content_of(node);
  known->second = std::move(node);
}

void NodeMirror::remove(const text::Json& object) {
  const std::string host = node_of_object(object).host;
  changed_ |= nodes_.erase(host) + cordons_.erase(host) > 0;
}

void NodeMirror::deliver() {
  if (!changed_) return;
  std::vector<NodeRecord> nodes;
  nodes.reserve(nodes_.size());
  for (const auto& [name, node] : nodes_) nodes.push_back(node);
  hosts_.replace("kubernetes", nodes);
  intake_.take({.source = "kubernetes"}, [&](Sink& sink) {
    for (const NodeRecord& node : nodes) sink.add(ClusterFact{node});
    for (const auto& [name, cordon] : cordons_) sink.add(ClusterFact{cordon});
  });
  changed_ = false;
}

PodMirror::PodMirror(const std::string& name_space, const Past& past, Intake& intake)
    : intake_(intake), last_seen_(past.last_seen) {
  for (const PodRecord& pod : past.pods) {
    if (name_space.empty() || pod.name_space == name_space) pods_[key_of(pod)] = pod;
  }
}

void PodMirror::close(PodRecord pod, Time end) {
  if (has_ended(pod)) return;
  pod.state = JobState::kStopped;
  pod.state_text = "Deleted";
  pod.end = std::max(end, pod.start.value_or(pod.created.value_or(end)));
  undelivered_.push_back(std::move(pod));
}

void PodMirror::put(const text::Json& object) {
  PodRecord pod = pod_of_object(object);
  const std::string key = key_of(pod);
  auto last = pods_.find(key);
  if (last != pods_.end() && last->second.created != pod.created) {
    close(last->second, std::min(last_seen_, pod.created.value_or(kForever)));
    pods_.erase(last);
    last = pods_.end();
  }
  const bool known = last != pods_.end();
  if (!known && !is_of_interest(pod)) return;
  listed_.insert(key);
  if (known && (has_ended(last->second) || content_of(last->second) == content_of(pod))) return;
  if (has_ended(pod) && !pod.end) {
    // An evicted pod may not say when it ended, and only a change that we see can date it.
    if (!known) return;
    pod.end = wall_clock();
  }
  undelivered_.push_back(pod);
  pods_[key] = std::move(pod);
}

void PodMirror::remove(const text::Json& object) {
  put(object);
  const std::string key = key_of(pod_of_object(object));
  listed_.erase(key);
  if (auto last = pods_.extract(key)) close(std::move(last.mapped()), wall_clock());
}

void PodMirror::end_list() {
  std::erase_if(pods_, [&](const auto& entry) {
    const bool gone = !listed_.contains(entry.first);
    if (gone) close(entry.second, last_seen_);
    return gone;
  });
}

void PodMirror::deliver() {
  last_seen_ = wall_clock();
  if (undelivered_.empty()) return;
  intake_.take({}, [&](Sink& sink) {
    for (const PodRecord& pod : undelivered_) sink.add(ClusterFact{pod});
  });
  undelivered_.clear();
}

}  // namespace yg::remote
