#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "ingest/joins.h"

namespace yg {
namespace {

// Lustre, NFS, NVMe over fabrics, BeeGFS's storage and NFS over RDMA.
constexpr std::array kStoragePorts = {988, 2049, 4420, 8003, 20049};

// Bytes spread over even bins, which are about as long as the flows.
class FlowBins {
 public:
  explicit FlowBins(std::span<const FlowRecord> flows) {
    constexpr double kMostBins = 1440;
    constexpr double kShortestBin = 10;
    constexpr double kBinOfInstants = 60;
    std::vector<double> lengths;
    for (const FlowRecord& flow : flows) {
      const Interval span = span_of(flow);
      if (!std::isfinite(span.from)) continue;
      period_.widen_to(span);
      lengths.push_back(flow.start && flow.end ? span.length() : kBinOfInstants);
    }
    if (lengths.empty()) return;
    std::ranges::sort(lengths);
    step_ = std::max({kShortestBin, lengths[lengths.size() / 2], period_.length() / kMostBins});
    count_ = std::max<size_t>(1, static_cast<size_t>(std::ceil(period_.length() / step_)));
  }

  static Interval span_of(const FlowRecord& flow) {
    if (!flow.start && !flow.end) return {};
    const Time from = flow.start ? *flow.start : *flow.end;
    return {from, std::max(from, flow.end.value_or(from))};
  }

  void add(const FlowRecord& flow, std::vector<double>& bytes) const {
    const Interval span = span_of(flow);
    if (!std::isfinite(span.from)) return;
    bytes.resize(count_);
    for (size_t bin = bin_at(span.from); bin <= bin_at(span.to); ++bin) {
      const Interval inside = span.clipped_to({end_of(bin) - step_, end_of(bin)});
      bytes[bin] += span.empty() ? flow.bytes : flow.bytes * inside.length() / span.length();
    }
  }

  void report(EntityRef nic, std::string_view metric, const std::vector<double>& bytes,
              DerivedSeries& derived) const {
    for (size_t bin = 0; bin < bytes.size(); ++bin) {
      derived.add(nic, metric, bytes[bin] / step_, std::min(end_of(bin), period_.to));
    }
  }

 private:
  [[nodiscard]] Time end_of(size_t bin) const {
    return period_.from + step_ * static_cast<double>(bin + 1);
  }
  [[nodiscard]] size_t bin_at(Time time) const {
    return std::min(count_ - 1, static_cast<size_t>((time - period_.from) / step_));
  }

  Interval period_ = kNever;
  double step_ = 1;
  size_t count_ = 0;
};

class FlowJoiner {
 public:
  FlowJoiner(const Observed& observed, Identities& identities, Snapshot& snapshot)
      : identities_(identities),
        snapshot_(snapshot),
        graph_(snapshot.graph),
        bins_(observed.flows) {
    for (const InventoryEntry& entry : observed.inventory) {
      if (!entry.address.empty() && !entry.nic.empty()) by_address_.emplace(entry.address, &entry);
    }
  }

  void add(const FlowRecord& flow) {
    const EntityRef from = nic_at(flow.from);
    const EntityRef to = nic_at(flow.to);
    if (from != kNoEntity) bins_.add(flow, sent_[from]);
    if (is_storage(flow.from, from) || is_storage(flow.to, to)) {
      for (const EntityRef nic : {from, to}) {
        if (nic != kNoEntity && carries_training(nic)) bins_.add(flow, storage_[nic]);
      }
    } else if (from != kNoEntity && to != kNoEntity && from != to) {
      Interval span = FlowBins::span_of(flow);
      span.to = std::max(span.to, span.from + 1);
      graph_.relate({from, RelationKind::kSendsTo, to, span});
    }
  }

  void report(DerivedSeries& derived) const {
    for (const auto& [nic, bytes] : sent_)
      bins_.report(nic, "flow_sent_bytes_per_second", bytes, derived);
    for (const auto& [nic, bytes] : storage_)
      bins_.report(nic, "flow_storage_bytes_per_second", bytes, derived);
  }

 private:
  EntityRef nic_at(const FlowRecord::End& end) {
    const auto [known, added] = nics_.try_emplace({end.host, end.device}, kNoEntity);
    if (added) known->second = find_nic(end);
    return known->second;
  }

  EntityRef find_nic(const FlowRecord::End& end) {
    if (!end.device.empty())
      return graph_.intern(EntityKind::kNic, end.device, identities_.host(end.host));
    if (const auto entry = by_address_.find(end.host); entry != by_address_.end()) {
      return graph_.intern(EntityKind::kNic, entry->second->nic,
                           identities_.host(entry->second->host));
    }
    const auto host = identities_.find_host(end.host);
    const auto nics = host ? graph_.parts(*host, EntityKind::kNic) : std::vector<EntityRef>();
    if (nics.size() == 1) return nics.front();
    snapshot_.unjoined.insert("some flows name no NIC: give each NIC's address in an inventory");
    return kNoEntity;
  }

  [[nodiscard]] bool is_storage(const FlowRecord::End& end, EntityRef nic) const {
    return std::ranges::count(kStoragePorts, end.port) > 0 ||
           (nic != kNoEntity && graph_.network_role(nic) == "storage");
  }

  [[nodiscard]] bool carries_training(EntityRef nic) const {
    const std::string_view role = graph_.network_role(nic);
    return role.empty() ? !graph_.to(nic, RelationKind::kNearest).empty() : role == "compute";
  }

  Identities& identities_;
  Snapshot& snapshot_;
  Graph& graph_;
  FlowBins bins_;
  std::map<std::string, const InventoryEntry*> by_address_;
  std::map<std::pair<std::string, std::string>, EntityRef> nics_;
  std::map<EntityRef, std::vector<double>> sent_;
  std::map<EntityRef, std::vector<double>> storage_;
};

}  // namespace

void join_flows(const Observed& observed, Identities& identities, DerivedSeries& derived,
                Snapshot& snapshot) {
  FlowJoiner joiner(observed, identities, snapshot);
  for (const FlowRecord& flow : observed.flows) joiner.add(flow);
  joiner.report(derived);
}

}  // namespace yg
