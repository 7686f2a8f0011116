#pragma once

#include <cstdint>
#include <string>

#include "load/recording.h"
#include "load/write_request.h"

namespace yg::load {

struct Feed {
  std::string url;
  Interval period;
  // Prometheus deals its series out to this many queues. With one, they stay in their hosts' order.
  int shards = 1;
  // Whether each rank's steps go too, which only yieldgraph takes.
  bool steps = false;
  // At the cluster's own pace, with a request for each host's steps as agents send them. Otherwise
  // as fast as the server answers, one scrape interval after another.
  bool live = false;
};

struct Fed {
  uint64_t samples = 0;
  uint64_t steps = 0;
  uint64_t requests = 0;
  // In a live feed, the longest that a request was answered after it was due to be sent.
  double lag_seconds = 0;
};

// Throws where the server refuses anything.
Fed send(const Recording& recording, const WriteEncoder& encoder, const Feed& feed);

}  // namespace yg::load
