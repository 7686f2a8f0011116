#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "distributed/shared_config.h"
#include "ledger/statement/terms.h"
#include "net/http_server.h"
#include "remote/source_config.h"
#include "store/store.h"
#include "watch/watcher.h"

namespace yg {

struct Tokens {
  std::vector<std::string> read;
  std::vector<std::string> write;
  // The operator's word that anybody who can connect may read and write.
  bool open = false;

  [[nodiscard]] bool empty() const { return read.empty() && write.empty(); }
};

struct RequestLimits {
  size_t write_bytes = size_t{32} << 20;
  size_t decompressed_write_bytes = size_t{256} << 20;
  size_t import_bytes = size_t{1} << 30;
  // Those that are read from the store at one time. Others wait their turn.
  size_t questions = 4;
};

// All that `serve` can be told. See docs/server.md.
struct ServerConfig {
  std::string data = "yieldgraph-data";
  std::vector<std::string> catalogs;
  TimeZone zone = TimeZone::local();
  HttpOptions http;
  StoreOptions store;
  SharedConfig shared;
  WatchOptions watch;
  remote::SourcesConfig sources;
  Tokens tokens;
  RequestLimits limits;
  // Set by `demo`, so that the page says so.
  bool simulated = false;
  ledger::YieldTerms yield;
};

// All of these throw InputError.

// The message has the file and the line. Paths are relative to the file's folder.
ServerConfig parse_config(const std::string& path, std::string_view text);
// "30d", or "0" for no limit.
double parse_retention(std::string_view text);
ListenAddress parse_listen_address(std::string_view text);
// HTTP or HTTPS.
std::string parse_url(std::string_view text);
// One on each line, so that an old and a new one can overlap.
std::vector<std::string> read_tokens(const std::string& path);
// For a configuration that would expose the data without having been told to.
void check_exposure(const ServerConfig& config);

}  // namespace yg
