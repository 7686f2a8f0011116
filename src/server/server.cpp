#include "server/server.h"

#include <unistd.h>

#include <array>
#include <utility>

#include "server/routes.h"

namespace yg {
namespace {

const HttpOptions& checked_http_options(const ServerConfig& config) {
  check_exposure(config);
  return config.http;
}

// Links in alerts, and the list of a team's servers, need an address that others can use.
ServerConfig with_site(ServerConfig config, const std::string& url) {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  const std::string own = name.data() + url.substr(url.rfind(':'));
  config.shared.name = own;
  const std::string& host = config.http.address.host;
  const bool on_any_address = (host == "0.0.0.0" || host == "::") && name.front() != 0;
  if (config.watch.site.empty())
    config.watch.site = on_any_address ? url.substr(0, url.find("//") + 2) + own : url;
  return config;
}

}  // namespace

Server::Server(ServerConfig config, Catalog catalog, const Log& log)
    : http_(checked_http_options(config)),
      service_(with_site(std::move(config), http_.url()), std::move(catalog), log),
      router_(Guard(service_.config.tokens, service_.config.watch.site), log) {
  add_write_routes(service_, router_);
  add_diagnosis_routes(service_, router_);
  add_yield_route(service_, router_);
  add_incident_routes(service_, router_);
  add_query_routes(service_, router_);
  add_status_routes(service_, router_);
  add_metrics_route(service_, router_);
  add_page_routes(service_, router_);
}

void Server::start() {
  // Before any write can move the store's newest time.
  sources_.emplace(service_);
  service_.start();
  http_.start(router_);
}

}  // namespace yg
