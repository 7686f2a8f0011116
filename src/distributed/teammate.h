#pragma once

#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "distributed/followed_samples.h"
#include "distributed/membership.h"
#include "distributed/shared_store.h"
#include "watch/team.h"

namespace yg {

// One of the servers that share a store: it finds the cluster's jobs, has them leased, and follows
// those that fall to it.
class Teammate final : public Team {
 public:
  // Throws StoreError.
  Teammate(SharedStore& store, const Catalog& catalog, Health& health);

  Share follow(Interval period, const TimeZone& zone, const std::set<std::string>& suffering,
               const std::stop_token& stop) override;
  [[nodiscard]] std::set<std::string> held_jobs(Database& database) const override {
    return membership_.held_jobs(database);
  }
  void apply_for(const std::string& duty) override { membership_.apply_for(duty); }
  [[nodiscard]] bool has_duty(const std::string& duty) const override {
    return membership_.has_duty(duty);
  }
  [[nodiscard]] std::vector<Member> members() const override { return membership_.members(); }
  [[nodiscard]] bool has_lapsed() const { return membership_.has_lapsed(); }

 private:
  // What to read, as of the last look at the whole cluster.
  struct Plan {
    std::set<std::string> jobs;
    std::set<std::string> written_names;
    std::vector<remote::Selection> selections;
    std::vector<std::string> gaps;
    uint64_t gpus_of_cluster = 0;
  };

  [[nodiscard]] std::set<std::string> held_jobs() const;
  Plan make_plan(Interval period, const std::set<std::string>& suffering,
                 const std::stop_token& stop);

  SharedStore& store_;
  const Catalog& catalog_;
  Health& health_;
  Membership membership_;
  Plan plan_;
  double next_plan_ = 0;
  FollowedSamples samples_;
  SharedStore::Lateness lateness_;
  // What the last view was made of: the two revisions, the jobs and the gaps.
  std::optional<std::tuple<uint64_t, uint64_t, std::set<std::string>, std::vector<std::string>>>
      viewed_;
};

}  // namespace yg
