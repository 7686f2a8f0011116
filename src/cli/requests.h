#pragma once

// What a command line can ask for.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "agent/options.h"
#include "sim/simulate.h"

namespace yg {

// Help, or the version.
struct PrintRequest {
  std::string text;
};

struct InputRequest {
  std::vector<std::string> paths;
  std::optional<std::string> timezone;
};

struct PrometheusRequest {
  // Empty where none is asked.
  std::string url;
  std::string token_file;
  std::string user;
  std::string password_file;
  std::string tenant;
  std::vector<std::string> headers;
  std::string ca_file;
};

// A store, by its folder or through its server. Both are empty where none is meant.
struct StoreRequest {
  std::string data;
  std::string server;
  std::string token_file;
  std::string ca_file;
};

// What the commands that answer questions about data share.
struct DataRequest {
  InputRequest input;
  StoreRequest store;
  PrometheusRequest prometheus;
  std::vector<std::string> catalogs;
  std::optional<std::string> at;
  std::optional<std::string> window;
  bool json = false;
};

struct DiagnoseRequest : DataRequest {
  // Empty for every job.
  std::string job;
  std::optional<std::string> html;
};

struct YieldRequest : DataRequest {
  // Empty for every job.
  std::string job;
  std::string by = "job";
  bool csv = false;
  // Each with its name in ledger::kTermNames.
  std::vector<std::pair<std::string, std::string>> terms;
};

struct CoverageRequest : DataRequest {};

struct QueryRequest : DataRequest {
  std::string sql;
  bool csv = false;
  std::optional<std::string> timeout;
  std::optional<std::string> max_memory;
  std::optional<std::string> max_rows;
};

struct ExportRequest : DataRequest {
  // Empty for the whole graph.
  std::string start;
  std::string format;
  std::string out;
};

struct CaptureRequest {
  std::string job;
  std::string out;
  double timeout = 60;
  PrometheusRequest prometheus;
  std::optional<std::string> window;
};

struct AgentRequest {
  agent::Options options;
  bool once = false;
};

struct InspectRequest {
  InputRequest input;
  bool json = false;
};

struct DemoRequest {
  std::string listen = "127.0.0.1:9810";
  int gpus = 512;
};

struct SimulateRequest {
  SimulationOptions options;
  bool list_faults = false;
};

// The site's own stores. All is empty where none is meant.
struct SharedRequest {
  std::string store;
  PrometheusRequest prometheus;
  std::string remote_write;
};

// What is given here overrides the configuration file.
struct ServeRequest {
  std::optional<std::string> config;
  std::optional<std::string> data;
  SharedRequest shared;
  std::optional<std::string> listen;
  std::optional<std::string> retention;
  std::optional<std::string> timezone;
  std::optional<std::string> read_token_file;
  std::optional<std::string> write_token_file;
  bool no_auth = false;
  std::vector<std::string> catalogs;
  std::vector<std::string> alertmanagers;
  std::vector<std::string> webhooks;
};

struct ImportRequest {
  InputRequest input;
  StoreRequest store;
  PrometheusRequest prometheus;
  std::optional<std::string> at;
  std::optional<std::string> window;
  std::string job;
  std::vector<std::string> catalogs;
  bool json = false;
};

struct BackupRequest {
  std::optional<std::string> data;
  std::string to;
};

struct MigrateRequest {
  std::optional<std::string> data;
  SharedRequest shared;
  bool no_samples = false;
};

using Request =
    std::variant<PrintRequest, ServeRequest, ImportRequest, BackupRequest, MigrateRequest,
                 DiagnoseRequest, YieldRequest, CoverageRequest, QueryRequest, ExportRequest,
                 CaptureRequest, AgentRequest, InspectRequest, DemoRequest, SimulateRequest>;

}  // namespace yg
