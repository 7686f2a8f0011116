#pragma once

#include <string>

#include "net/http_client.h"

namespace yg {

// The site's own stores, in place of a folder. See docs/distributed.md.
struct SharedConfig {
  // Of PostgreSQL. Empty for a server with an embedded store.
  std::string store;
  // The metrics engine's query API.
  Endpoint engine;
  // Its remote write, with the same credentials. Empty for /api/v1/write under `engine`.
  std::string remote_write;
  // How long a server that has fallen silent keeps its jobs.
  double lease_seconds = 10;
  // As people know this server.
  std::string name;
};

}  // namespace yg
