#pragma once

#include <functional>
#include <memory>
#include <string>

#include "net/http_client.h"

namespace yg {

// Holds one server's connection open between a pool's requests, for as long as it lives.
//
// libcurl's own cache would do this, but is walked after every request and polled every second.
class KeptConnection {
 public:
  KeptConnection();

 private:
  friend class HttpPool;

  std::unique_ptr<void, void (*)(void*)> share_;
};

// Many requests at once on one thread. Otherwise as HttpClient.
class HttpPool {
 public:
  // `problem` is empty where a whole answer came. Its body is as it was sent: maybe gzipped.
  using Done = std::function<void(Fetched answer, std::string problem)>;

  HttpPool();
  HttpPool(const HttpPool&) = delete;
  HttpPool& operator=(const HttpPool&) = delete;
  // Abandons the requests under way.
  ~HttpPool();

  // `request` and `kept` must last until `done` is called, which may be at once. With no `kept`,
  // the connection is closed afterwards.
  void start(const Endpoint& endpoint, const Fetch& request, const KeptConnection* kept, Done done);
  // Carries the requests on until this time by steady_seconds.
  void work_until(double deadline);

 private:
  class Loop;

  std::unique_ptr<Loop> loop_;
};

}  // namespace yg
