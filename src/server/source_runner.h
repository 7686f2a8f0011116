#pragma once

#include <optional>

#include "remote/live_sources.h"
#include "server/service.h"

namespace yg {

// Runs the live sources for as long as it lives. In a team, only one of the servers that have the
// same sources does so at a time.
class SourceRunner {
 public:
  explicit SourceRunner(Service& service);

 private:
  void start_sources();

  Service& service_;
  std::optional<remote::LiveSources> sources_;
  std::optional<Routine> routine_;
};

}  // namespace yg
