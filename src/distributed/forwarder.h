#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "distributed/shared_config.h"
#include "net/http_client.h"
#include "store/track.h"

namespace yg {

// Gives samples to the metrics engine, by remote write 1.0. Any thread may call it.
class Forwarder {
 public:
  explicit Forwarder(const SharedConfig& config);

  // Returns once the engine has answered for all. The result is empty, or says what it refuses for
  // good. Throws StoreError where a later try may succeed.
  std::string forward(std::vector<Track> series);

 private:
  Endpoint endpoint_;
  std::mutex mutex_;
  std::vector<HttpClient> idle_;
};

}  // namespace yg
