#include "cli/backfill.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "answers/take_in.h"
#include "cli/console.h"
#include "cli/input.h"
#include "cli/prometheus_options.h"
#include "cli/server_link.h"
#include "cli/settings_files.h"
#include "model/error.h"
#include "report/json.h"
#include "server/config.h"
#include "store/embedded_store.h"

namespace yg {
namespace {

// A store's folder or a server. Each write says what was left out, and why.
class BackfillTarget {
 public:
  BackfillTarget(const StoreRequest& request, const Catalog& catalog) : catalog_(catalog) {
    if (request.server.empty()) {
      store_.emplace(request.data.empty() ? ServerConfig().data : request.data,
                     Database::Access::kWrite);
    } else {
      server_.emplace(request);
    }
  }

  std::vector<std::string> write(const remote::SampleReply& reply) {
    // Samples stay in memory until they are sealed.
    constexpr uint64_t kSamplesInBlock = 20'000'000;
    if (server_) {
      const std::string answer = post({.path = "/api/v1/import",
                                       .query = {{"name", "prometheus.json"}},
                                       .content_type = "application/json",
                                       .body = reply.text()});
      return nlohmann::json::parse(answer).value("left_out", std::vector<std::string>());
    }
    if (unsealed_ > kSamplesInBlock) seal();
    unsealed_ += reply.sample_count();
    return take_in(*store_, catalog_, {}, [&](Sink& sink) { reply.tell(sink); });
  }

  void seal() {
    if (store_) store_->seal();
    unsealed_ = 0;
  }

 private:
  // A busy server must not end a copy that may have taken hours.
  std::string post(const Fetch& file) {
    constexpr int kTriesWhenBusy = 8;
    for (int tries = 1;; ++tries) {
      Fetched answer = server_->send(file);
      if (answer.ok()) return std::move(answer.body);
      if (answer.status != 503 || tries == kTriesWhenBusy) throw InputError(complaint_in(answer));
      std::this_thread::sleep_for(std::chrono::milliseconds(250 << tries));
    }
  }

  const Catalog& catalog_;
  std::optional<EmbeddedStore> store_;
  std::optional<ServerLink> server_;
  uint64_t unsealed_ = 0;
};

}  // namespace

void backfill(const ImportRequest& request) {
  if (!request.window) throw InputError("--prometheus requires --window, such as --window 7d");
  std::optional<Moment> at;
  if (request.at) at = Moment::parse(*request.at, zone_of(request.input));
  const remote::HistoryRequest history =
      history_request(request.prometheus, "", at, parse_window(*request.window));
  const Catalog catalog = catalog_with(request.catalogs);
  BackfillTarget target(request.store, catalog);
  uint64_t samples = 0;
  std::set<std::string> losses;
  const remote::HistoryResult result =
      remote::read_whole_window(history, catalog, [&](const remote::SampleReply& reply) {
        for (std::string& refusal : target.write(reply)) losses.insert(std::move(refusal));
        samples += reply.sample_count();
      });
  target.seal();
  losses.insert(result.gaps.begin(), result.gaps.end());
  for (const std::string& loss : losses) console::warn(loss);
  const std::vector<FileReport> files = {{.path = without_credentials(request.prometheus.url),
                                          .format = "prometheus-json",
                                          .counts = {.samples = samples},
                                          .warnings = {losses.begin(), losses.end()}}};
  console::print(request.json ? to_json(files) : fmt::format("Imported {} samples.\n", samples));
  if (!losses.empty()) throw InputError("some data was not stored, as the warnings say");
}

}  // namespace yg
