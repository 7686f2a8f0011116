#include "cli/prometheus_options.h"

#include <cstdlib>

#include "cli/console.h"
#include "formats/text/strings.h"
#include "model/error.h"
#include "server/config.h"

namespace yg {
namespace {

std::string secret_from(const std::string& file, const char* variable) {
  if (!file.empty()) return read_secret(file);
  const char* const value = std::getenv(variable);
  return value == nullptr ? "" : std::string(text::trim(value));
}

Endpoint prometheus_endpoint(const PrometheusRequest& options) {
  Endpoint server{.url = options.url, .user = options.user, .ca_file = options.ca_file};
  if (options.user.empty()) {
    if (!options.password_file.empty())
      throw InputError("--prometheus-password-file requires --prometheus-user");
    server.bearer_token = secret_from(options.token_file, "YIELDGRAPH_PROMETHEUS_TOKEN");
  } else if (options.token_file.empty()) {
    server.password = secret_from(options.password_file, "YIELDGRAPH_PROMETHEUS_PASSWORD");
  } else {
    throw InputError("give --prometheus-token-file or --prometheus-user, not both");
  }
  if (!options.tenant.empty()) server.headers.emplace_back("X-Scope-OrgID", options.tenant);
  for (const std::string& header : options.headers) {
    const std::string_view name = text::trim(text::before(header, ":"));
    const std::string_view value = text::trim(text::after(header, ":"));
    // It may hold a secret, so it is not quoted.
    if (name.empty() || value.empty()) throw InputError("--prometheus-header takes NAME:VALUE");
    server.headers.emplace_back(name, value);
  }
  return server;
}

}  // namespace

SharedConfig with_options(SharedConfig config, const SharedRequest& options) {
  if (!options.store.empty()) config.store = options.store;
  if (!options.prometheus.url.empty()) config.engine = prometheus_endpoint(options.prometheus);
  if (!options.remote_write.empty()) config.remote_write = parse_url(options.remote_write);
  return config;
}

remote::HistoryRequest history_request(const PrometheusRequest& options, std::string_view job,
                                       const std::optional<Moment>& at,
                                       std::optional<double> window) {
  remote::HistoryRequest request{.server = prometheus_endpoint(options),
                                 .job = std::string(job),
                                 .window = window,
                                 .warn = [](const std::string& text) { console::warn(text); }};
  if (at && at->counts_back()) {
    request.before_newest = -at->resolve(0.0);
  } else if (at) {
    request.at = at->resolve({});
  }
  return request;
}

}  // namespace yg
