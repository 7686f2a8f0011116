#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "net/http_client.h"

namespace yg {

// Many requests at once on one thread, over connections that stay open. Otherwise as HttpClient.
class HttpPool {
 public:
  // `problem` is empty where a whole answer came. Its body is as it was sent: maybe gzipped.
  using Done = std::function<void(Fetched answer, std::string problem)>;

  // Beyond `most_idle`, the connection that has been idle for longest is closed.
  explicit HttpPool(size_t most_idle);
  HttpPool(const HttpPool&) = delete;
  HttpPool& operator=(const HttpPool&) = delete;
  // Abandons the requests under way.
  ~HttpPool();

  // `request` must last until `done` is called, which may be at once.
  void start(const Endpoint& endpoint, const Fetch& request, Done done);
  // Carries the requests on until this time by steady_seconds.
  void work_until(double deadline);

 private:
  class Loop;

  std::unique_ptr<Loop> loop_;
};

}  // namespace yg
