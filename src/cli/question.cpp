#include "cli/question.h"

#include <algorithm>
#include <utility>

#include "answers/load.h"
#include "cli/console.h"
#include "cli/input.h"
#include "cli/prometheus_options.h"
#include "cli/settings_files.h"
#include "ingest/collector.h"
#include "model/error.h"

namespace yg {
namespace {

View view_of_files(const DataRequest& request, const Catalog& catalog, const Ask& ask) {
  Period period{.window = ask.window, .zone = ask.zone};
  Collector collector(catalog);
  const bool asks_prometheus = !request.prometheus.url.empty();
  bool all_damaged = false;
  if (!request.input.paths.empty()) {
    const std::vector<FileReport> files = read_input(request.input, collector);
    print_file_warnings(files);
    require_known_format(files);
    all_damaged = std::ranges::none_of(files, [](auto& file) { return file.warnings.empty(); });
  } else if (!asks_prometheus) {
    throw InputError("--from is required, or one of --data, --server and --prometheus");
  }
  std::vector<std::string> gaps;
  if (asks_prometheus) {
    const remote::HistoryResult history = remote::add_history(
        history_request(request.prometheus, ask.job, ask.at, ask.window), catalog, collector);
    for (const std::string& gap : history.gaps) console::warn(gap);
    gaps = history.gaps;
    period.at = history.at;
  }
  Snapshot snapshot = std::move(collector).finish(ask.job);
  if (all_damaged && snapshot.graph.size() == 0)
    throw InputError("nothing could be read from the files; the warnings above say why");
  if (ask.at && !period.at) period.at = ask.at->resolve(snapshot.newest_time());
  return {.snapshot = std::move(snapshot), .period = period, .gaps = std::move(gaps)};
}

View view_of(const DataRequest& request, const Catalog& catalog, std::string_view job,
             std::optional<EmbeddedStore>& store) {
  // A wrong option is reported before a long read, not after it.
  Ask ask{.job = std::string(job), .zone = zone_of(request.input)};
  if (request.window) ask.window = parse_window(*request.window);
  if (request.at) ask.at = Moment::parse(*request.at, ask.zone);
  if (request.store.data.empty()) return view_of_files(request, catalog, ask);

  store.emplace(request.store.data, Database::Access::kRead, StoreOptions{.retention = 0});
  View view = load_view(*store, catalog, ask);
  for (const std::string& problem : view.damage) console::warn(problem);
  return view;
}

}  // namespace

Question::Question(const DataRequest& request, std::string_view job)
    : catalog_(catalog_with(request.catalogs)), view_(view_of(request, catalog_, job, store_)) {}

}  // namespace yg
