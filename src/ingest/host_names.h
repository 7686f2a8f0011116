#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include <unordered_map>
#include "catalog/catalog.h"
#include "ingest/known_series.h"
#include "ingest/observed.h"

namespace yg {

// Stands for every host that nothing names.
inline constexpr std::string_view kUnknownHost = "unknown";

// Labels that Prometheus, its operators or our own readers add to name a host, best first.
inline constexpr std::array<std::string_view, 8> kHostLabels = {
    "node", "kubernetes_node", "nodename", "node_name",
    "host", "hostname",        "instance", "__host_hint__"};

// Sets `key` to all of the labels that `HostNames::of_series` goes by.
void put_host_labels(const LabelSet& labels, const Exporter& exporter, std::string& key);

// One name for each host, whatever a source calls it.
class HostNames {
 public:
  HostNames(const Observed& observed, const KnownSeries& series);
  HostNames(const Observed& observed, const Catalog& catalog)
      : HostNames(observed, KnownSeries(observed.series.list(), catalog)) {}

  // "GPU-07.train.example:9400" gives "gpu-07".
  [[nodiscard]] std::string resolve(std::string_view written) const;
  [[nodiscard]] std::string of_series(const LabelSet& labels, const Exporter& exporter) const;

  // Whether a scheduler, a log or the fabric names it.
  [[nodiscard]] bool is_known(std::string_view written) const;

 private:
  void note(std::string_view written, std::string_view source);
  void note_series(const KnownSeries& series);
  void note_instances(const KnownSeries& series);
  void note_cluster(const Observed& observed);
  void alias(std::string_view address, std::string_view name);

  // By short name in lower case.
  std::unordered_map<std::string, std::string> spellings_;
  // The short names that a scheduler, a log or the fabric gave.
  std::set<std::string> known_;
  // By source and short name: the first domain seen.
  std::map<std::pair<std::string, std::string>, std::string> domains_;
  // Short names that one source uses in two domains, so that they are two hosts.
  std::set<std::string> ambiguous_;
  std::map<std::string, std::string> aliases_;
};

}  // namespace yg
