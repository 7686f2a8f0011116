#pragma once

#include <memory>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "answers/view.h"
#include "store/database.h"

namespace yg {

// The servers that share a store, as the watcher of one of them needs to know them.
class Team {
 public:
  struct Share {
    // Null where nothing has changed since the last call.
    std::shared_ptr<const View> view;
    std::set<std::string> jobs;
  };

  struct Member {
    std::string name;
    bool is_this_server = false;
    std::vector<std::string> jobs;
    std::vector<std::string> duties;
  };

  Team() = default;
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  virtual ~Team() = default;

  // The jobs that fall to this server, with their data from `period.from` on. Those of `suffering`
  // fall to some server even if the data no longer has them. For one thread. Throws StoreError.
  virtual Share follow(Interval period, const TimeZone& zone,
                       const std::set<std::string>& suffering, const std::stop_token& stop) = 0;
  // Those that are still this server's.
  [[nodiscard]] virtual std::set<std::string> held_jobs(Database& database) const = 0;

  // A duty is work that one server does for all. It goes to one of those that apply.
  virtual void apply_for(const std::string& duty) = 0;
  // As far as was last known.
  [[nodiscard]] virtual bool has_duty(const std::string& duty) const = 0;

  // Throws StoreError.
  [[nodiscard]] virtual std::vector<Member> members() const = 0;
};

}  // namespace yg
