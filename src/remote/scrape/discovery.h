#pragma once

#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "model/intake.h"
#include "remote/scheduler_hosts.h"
#include "remote/scrape/targets.h"

namespace yg::remote {

// The targets of one [[scrape]], as they change.
class TargetDiscovery {
 public:
  TargetDiscovery(const ScrapeConfig& config, const SchedulerHosts& hosts, Intake& intake)
      : config_(config), hosts_(hosts), intake_(intake) {}

  // Nothing where they are as at the last look. A file that cannot be read is reported, and keeps
  // the targets that it had.
  std::optional<std::set<Target>> look(const std::stop_token& stop);

 private:
  struct File {
    std::string text;
    std::vector<Target> targets;
  };

  void read_files(const std::stop_token& stop);
  void read_file(const std::string& path);
  void list_scheduler_targets();

  const ScrapeConfig& config_;
  const SchedulerHosts& hosts_;
  Intake& intake_;
  std::map<std::string, File> files_;
  SchedulerHosts::AddressesByName scheduler_hosts_;
  std::vector<Target> scheduler_targets_;
  std::string scheduler_problem_;
  bool changed_ = true;
};

}  // namespace yg::remote
