#include "server/config.h"

#include <cmath>
#include <filesystem>
#include <sstream>

#include "catalog/toml_entry.h"
#include "net/http_client.h"
#include "store/postgres.h"

namespace yg {
namespace {

class ConfigReader {
 public:
  explicit ConfigReader(const std::string& path)
      : folder_(std::filesystem::path(path).parent_path()) {}

  ServerConfig read(TomlEntry& top) && {
    read_text(top, "listen",
              [&](auto& text) { config_.http.address = parse_listen_address(text); });
    read_text(top, "data", [&](auto& text) { config_.data = located(text); });
    read_text(top, "external_url", [&](auto& text) { config_.watch.site = parse_url(text); });
    read_text(top, "timezone", [&](auto& text) { config_.zone = TimeZone::named(text); });
    read_texts(top, "catalogs", [&](auto& text) { config_.catalogs.push_back(located(text)); });
    read_section(top, "retention", &ConfigReader::read_retention);
    read_section(top, "shared", &ConfigReader::read_shared);
    read_section(top, "auth", &ConfigReader::read_auth);
    read_section(top, "tls", &ConfigReader::read_tls);
    read_section(top, "watch", &ConfigReader::read_watch);
    read_section(top, "yield", &ConfigReader::read_yield);
    read_section(top, "limits", &ConfigReader::read_limits);
    for (TomlEntry& entry : top.tables("alertmanager"))
      read_receiver(entry, ReceiverKind::kAlertmanager);
    for (TomlEntry& entry : top.tables("webhook")) read_receiver(entry, ReceiverKind::kWebhook);
    config_.sources = remote::read_sources_config(top, folder_);
    top.reject_other_keys();
    return std::move(config_);
  }

 private:
  using Use = std::function<void(const std::string&)>;

  [[nodiscard]] std::string located(const std::string& path) const {
    return (folder_ / path).string();
  }

  // What `use` refuses is reported with the key's line.
  static void apply(const TomlEntry& entry, std::string_view key, const std::string& text,
                    const Use& use) {
    try {
      if (text.empty()) throw InputError("it is empty");
      use(text);
    } catch (const InputError& error) {
      entry.fail(key, fmt::format("{}: {}", key, error.what()));
    }
  }
  static void read_text(TomlEntry& entry, std::string_view key, const Use& use) {
    std::optional<std::string> text;
    entry.read(key, text);
    if (text) apply(entry, key, *text, use);
  }
  static void read_texts(TomlEntry& entry, std::string_view key, const Use& use) {
    std::vector<std::string> texts;
    entry.read(key, texts);
    for (const std::string& text : texts) apply(entry, key, text, use);
  }
  static void read_seconds(TomlEntry& entry, std::string_view key, Interval allowed,
                           double& seconds) {
    read_text(entry, key, [&](auto& text) {
      seconds = parse_duration(text).value_or(-1);
      if (seconds >= allowed.from && seconds <= allowed.to) return;
      throw InputError(fmt::format("'{}' is not a duration from {} s to {}, such as \"30s\"", text,
                                   allowed.from, describe_duration(allowed.to)));
    });
  }
  static void read_count(TomlEntry& entry, std::string_view key, size_t& count) {
    auto value = static_cast<int64_t>(count);
    entry.read(key, value);
    if (value < 1) entry.fail(key, fmt::format("'{}' must be 1 or more", key));
    count = static_cast<size_t>(value);
  }
  void read_section(TomlEntry& top, std::string_view name,
                    void (ConfigReader::*reader)(TomlEntry&)) {
    std::optional<TomlEntry> section = top.table(name);
    if (!section) return;
    (this->*reader)(*section);
    section->reject_other_keys();
  }

  void read_retention(TomlEntry& entry) {
    read_text(entry, "samples",
              [&](auto& text) { config_.store.retention = parse_retention(text); });
    read_text(entry, "history", [&](auto& text) { config_.store.history = parse_retention(text); });
    read_seconds(entry, "block_interval", {0.1, 3600}, config_.store.seconds_between_blocks);
  }

  void read_auth(TomlEntry& entry) {
    Tokens& tokens = config_.tokens;
    read_text(entry, "read_token_file",
              [&](auto& text) { tokens.read = read_tokens(located(text)); });
    read_text(entry, "write_token_file",
              [&](auto& text) { tokens.write = read_tokens(located(text)); });
    entry.read("open", tokens.open);
    if (tokens.open && !tokens.empty()) entry.fail("open", "give tokens or 'open', not both");
  }

  void read_tls(TomlEntry& entry) {
    HttpOptions& http = config_.http;
    http.certificate_file = located(entry.required("certificate_file"));
    http.key_file = located(entry.required("key_file"));
    apply(entry, "certificate_file", http.certificate_file,
          [&](auto& file) { const TlsIdentity usable(file, http.key_file); });
  }

  void read_watch(TomlEntry& entry) {
    read_seconds(entry, "interval", {0.1, 3600}, config_.watch.interval);
    read_seconds(entry, "horizon", {1800, 86400}, config_.watch.horizon);
    entry.read("ignore", config_.watch.ignored_jobs);
  }

  void read_yield(TomlEntry& entry) {
    read_texts(entry, "targets",
               [&](auto& text) { config_.yield.targets.push_back(ledger::Target::parse(text)); });
    for (const std::string_view name : ledger::kTermNames) {
      std::optional<double> number;
      if (name != "target") entry.read(name, number);
      try {
        if (number) config_.yield.set(name, fmt::format("{}", *number), name);
      } catch (const InputError& error) {
        entry.fail(name, error.what());
      }
    }
  }

  void read_limits(TomlEntry& entry) {
    read_count(entry, "connections", config_.http.most_connections);
    read_count(entry, "bytes_in_flight", config_.http.most_bytes_in_flight);
    read_count(entry, "write_bytes", config_.limits.write_bytes);
    read_count(entry, "decompressed_write_bytes", config_.limits.decompressed_write_bytes);
    read_count(entry, "import_bytes", config_.limits.import_bytes);
    read_count(entry, "questions", config_.limits.questions);
    read_count(entry, "series", config_.store.most_series);
    read_seconds(entry, "header_time", {0.1, 3600}, config_.http.seconds_for_head);
    read_seconds(entry, "body_time", {0.1, 86400}, config_.http.seconds_for_body);
  }

  void read_shared(TomlEntry& entry) {
    SharedConfig& shared = config_.shared;
    read_text(entry, "store", [&](auto& text) { const Postgres readable(shared.store = text); });
    read_text(entry, "prometheus", [&](auto& text) { shared.engine.url = parse_url(text); });
    read_text(entry, "remote_write", [&](auto& text) { shared.remote_write = parse_url(text); });
    read_text(entry, "tenant",
              [&](auto& text) { shared.engine.headers.emplace_back("X-Scope-OrgID", text); });
    read_credentials(entry, shared.engine);
    read_seconds(entry, "lease", {1, 600}, shared.lease_seconds);
  }

  void read_receiver(TomlEntry& entry, ReceiverKind kind) {
    Endpoint endpoint;
    apply(entry, "url", entry.required("url"), [&](auto& text) { endpoint.url = parse_url(text); });
    read_credentials(entry, endpoint);
    entry.reject_other_keys();
    config_.watch.receivers.push_back({kind, std::move(endpoint)});
  }

  void read_credentials(TomlEntry& entry, Endpoint& endpoint) const {
    read_text(entry, "token_file",
              [&](auto& text) { read_secret(endpoint.bearer_token_file = located(text)); });
    entry.read("user", endpoint.user);
    read_text(entry, "password_file",
              [&](auto& text) { endpoint.password = read_secret(located(text)); });
    read_text(entry, "ca_file", [&](auto& text) { read_secret(endpoint.ca_file = located(text)); });
  }

  std::filesystem::path folder_;
  ServerConfig config_;
};

}  // namespace

ServerConfig parse_config(const std::string& path, std::string_view text) {
  try {
    const toml::table table = toml::parse(text, std::string_view(path));
    TomlEntry top(path, table);
    return ConfigReader(path).read(top);
  } catch (const toml::parse_error& error) {
    throw InputError(
        fmt::format("{}:{}: {}", path, error.source().begin.line, error.description()));
  }
}

double parse_retention(std::string_view text) {
  const std::optional<double> seconds = parse_duration(text);
  // "30" may be meant as days, and would delete everything.
  const bool has_unit = text.find_first_not_of("0123456789.") != std::string_view::npos;
  if (seconds && (*seconds == 0 || (has_unit && *seconds >= 1 && std::isfinite(*seconds))))
    return *seconds;
  throw InputError(fmt::format(
      "'{}' is not a time to keep data for. Give one with its unit, such as 30d, or 0 for ever.",
      text));
}

ListenAddress parse_listen_address(std::string_view text) {
  if (const auto address = ListenAddress::parse(text)) return *address;
  throw InputError(fmt::format(
      "'{}' is not an IP address and a port, such as 127.0.0.1:9810 or [::1]:9810", text));
}

std::string parse_url(std::string_view text) {
  const bool web = text.starts_with("http://") || text.starts_with("https://");
  if (web && !text.ends_with("//") && text.find_first_of(" \t\r\n") == std::string_view::npos)
    return std::string(text);
  throw InputError(fmt::format("'{}' is not a URL that starts with http:// or https://",
                               without_credentials(text)));
}

std::vector<std::string> read_tokens(const std::string& path) {
  std::vector<std::string> tokens;
  std::istringstream lines(read_secret(path));
  for (std::string line; std::getline(lines, line);) {
    line.erase(line.find_last_not_of(" \t\r") + 1);
    line.erase(0, line.find_first_not_of(" \t"));
    if (!line.empty() && !line.starts_with('#')) tokens.push_back(line);
  }
  if (tokens.empty()) throw InputError(path + " holds no token");
  return tokens;
}

void check_exposure(const ServerConfig& config) {
  if (config.tokens.open && !config.tokens.empty())
    throw InputError("give tokens or --no-auth, not both");
  if (config.http.address.is_loopback() || config.tokens.open || !config.tokens.empty()) return;
  throw InputError(
      fmt::format("{} can be reached from other hosts, so it needs tokens: give --read-token-file "
                  "and --write-token-file, or "
                  "--no-auth to let anybody read and write",
                  config.http.address.text()));
}

}  // namespace yg
