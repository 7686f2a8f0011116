#pragma once

#include <memory>
#include <thread>
#include <vector>

#include "load/recording.h"

namespace yg::load {

// Serves each target of a recording on a port of its own on loopback, from one thread, and keeps
// connections open. Each scrape gets the target's next values.
class Exporters {
 public:
  // With `gzip`, a scraper that accepts it gets it, as from Prometheus' client library.
  Exporters(const Recording& recording, bool gzip);
  Exporters(const Exporters&) = delete;
  Exporters& operator=(const Exporters&) = delete;
  ~Exporters();

  // As the recording's targets.
  [[nodiscard]] const std::vector<int>& ports() const { return ports_; }

 private:
  class Loop;

  std::vector<int> ports_;
  std::unique_ptr<Loop> loop_;
  std::jthread thread_;
};

}  // namespace yg::load
