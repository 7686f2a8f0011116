#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/prometheus_options.h"
#include "cli/serving.h"
#include "cli/settings_files.h"
#include "model/error.h"
#include "server/server.h"

namespace yg {
namespace {

template <typename Value>
void override_with(const std::optional<std::string>& given, std::string_view option, Value& setting,
                   auto parse) {
  try {
    if (given) setting = parse(*given);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", option, error.what()));
  }
}

ServerConfig config_of(const ServeRequest& request) {
  ServerConfig config = request.config
                            ? parse_config(*request.config, read_settings_file(*request.config))
                            : ServerConfig();
  config.data = request.data.value_or(config.data);
  config.shared = with_options(std::move(config.shared), request.shared);
  // The shipped unit names a folder, which a [shared] in its file overrides.
  if (request.data && !request.shared.store.empty())
    throw InputError("give --data or a store in PostgreSQL, not both");
  override_with(request.listen, "--listen", config.http.address, parse_listen_address);
  override_with(request.retention, "--retention", config.store.retention, parse_retention);
  override_with(request.timezone, "--timezone", config.zone, TimeZone::named);
  override_with(request.read_token_file, "--read-token-file", config.tokens.read, read_tokens);
  override_with(request.write_token_file, "--write-token-file", config.tokens.write, read_tokens);
  config.tokens.open = config.tokens.open || request.no_auth;
  config.catalogs.insert(config.catalogs.end(), request.catalogs.begin(), request.catalogs.end());
  for (const std::string& url : request.alertmanagers)
    config.watch.receivers.push_back({ReceiverKind::kAlertmanager, {parse_url(url)}});
  for (const std::string& url : request.webhooks)
    config.watch.receivers.push_back({ReceiverKind::kWebhook, {parse_url(url)}});
  return config;
}

}  // namespace

void run_command(const ServeRequest& request) {
  const ServerConfig config = config_of(request);
  const Serving serving;
  Server server(config, catalog_with(config.catalogs), Serving::log);
  server.start();
  Serving::log(fmt::format("listening on {}, with the data in {}", server.url(),
                           server.service().place_of_data()));
  serving.wait_for_stop();
}

}  // namespace yg
