#pragma once

#include <optional>
#include <string>

#include "net/http_server.h"
#include "server/router.h"
#include "server/service.h"
#include "server/source_runner.h"

namespace yg {

// `yieldgraph serve`: a service and its routes, on one address.
class Server {
 public:
  // Takes the address and the folder. Throws InputError.
  Server(ServerConfig config, Catalog catalog, const Log& log);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() { http_.stop(); }

  // Routes may be added until this is called.
  void start();

  [[nodiscard]] std::string url() const { return http_.url(); }
  [[nodiscard]] Service& service() { return service_; }
  [[nodiscard]] Router& router() { return router_; }

 private:
  HttpServer http_;
  Service service_;
  Router router_;
  std::optional<SourceRunner> sources_;
};

}  // namespace yg
