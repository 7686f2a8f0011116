#include "server/service.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "answers/take_in.h"
#include "distributed/teammate.h"
#include "model/error.h"
#include "server/allocator.h"
#include "store/embedded_store.h"
#include "store/store_error.h"

namespace yg {
namespace {

constexpr std::chrono::seconds kLongestWaitForTurn(60);

const std::string kUpkeepDuty = "upkeep";
const std::string kLedgerDuty = "ledger";

StoreOptions store_options_of(const ServerConfig& config) {
  StoreOptions options = config.store;
  options.seconds_in_memory = seconds_to_keep_in_memory(config.watch.horizon);
  return options;
}

std::unique_ptr<Store> open_store(const ServerConfig& config, const Catalog& catalog) {
  const SharedConfig& shared = config.shared;
  if (!shared.store.empty()) return std::make_unique<SharedStore>(shared, catalog, config.store);
  if (!shared.engine.url.empty() || !shared.remote_write.empty())
    throw InputError(
        "a server leaves its samples in a metrics engine only with --store postgresql://...; "
        "'import --prometheus' copies them to a folder");
  return std::make_unique<EmbeddedStore>(config.data, Database::Access::kWrite,
                                         store_options_of(config));
}

std::unique_ptr<Team> join_team(Store& store, const Catalog& catalog, Health& health) {
  auto* const shared = dynamic_cast<SharedStore*>(&store);
  if (shared == nullptr) return nullptr;
  auto team = std::make_unique<Teammate>(*shared, catalog, health);
  team->apply_for(kUpkeepDuty);
  team->apply_for(kLedgerDuty);
  return team;
}

WatchOptions watch_options_of(const ServerConfig& config) {
  WatchOptions options = config.watch;
  options.zone = config.zone;
  while (options.site.ends_with('/')) options.site.pop_back();
  return options;
}

// An unencoded '+' of an offset arrives as a space.
std::string with_plus_restored(std::string text) {
  const size_t space = text.rfind(' ');
  const bool offset = space != std::string::npos && (space == 0 || text.find(':') < space);
  if (offset) text[space] = '+';
  return text;
}

TimeZone zone_asked(const HttpRequest& request, const TimeZone& usual) {
  const auto name = request.parameter("timezone");
  return name ? TimeZone::named(with_plus_restored(*name)) : usual;
}

}  // namespace

Service::Service(ServerConfig settings, Catalog known, Log logger)
    : config(std::move(settings)),
      catalog(std::move(known)),
      log(std::move(logger)),
      health(log),
      opened_store(open_store(config, catalog)),
      team(join_team(store, catalog, health)),
      watcher(watch_options_of(config), store, &kept_join, catalog, health, log, team.get()) {}

void Service::start() {
  watcher.start();
  bookkeeper.start([this] { return has_duty(kLedgerDuty); });
  caretaker_.emplace([this](const std::stop_token& /*stop*/) {
    constexpr double kUsualPause = 10;
    const bool tended = tend_store();
    give_back_idle_memory();
    const StoreOptions& options = config.store;
    // A sender that catches up fills a block within seconds.
    return std::min({team || !tended ? kUsualPause : 1.0, options.seconds_between_blocks,
                     options.retention > 0 ? options.retention / 4 : kForever});
  });
}

bool Service::tend_store() {
  try {
    if (has_duty(kUpkeepDuty)) store.maintain();
    health.report("blocks", "");
    return true;
  } catch (const std::exception& error) {
    health.report(
        "blocks",
        fmt::format("{}: {}", team ? "the upkeep waits" : "samples stay in the journal for now",
                    error.what()));
    return false;
  }
}

std::vector<std::string> Service::write(const Delivery& delivery,
                                        const std::function<void(Sink&)>& read) {
  try {
    std::vector<std::string> refusals = take_in(store, catalog, delivery, read);
    health.report("store", "");
    return refusals;
  } catch (const StoreError& error) {
    health.report("store", error.what());
    throw;
  }
}

void Service::take(const Delivery& delivery, const std::function<void(Sink&)>& read) {
  const std::vector<std::string> refusals = write(delivery, read);
  health.report("live sources", refusals.empty() ? "" : refusals.front());
}

std::shared_ptr<const IncidentList> Service::unsaved_incidents() const {
  return team ? std::make_shared<const IncidentList>() : watcher.incidents();
}

bool Service::is_cut_off() const {
  const auto* const teammate = dynamic_cast<const Teammate*>(team.get());
  return teammate != nullptr && teammate->has_lapsed();
}

std::string Service::place_of_data() const {
  return team ? Postgres(config.shared.store).name() : config.data;
}

void Service::take_turn() {
  std::unique_lock lock(mutex_);
  if (!turn_ended_.wait_for(lock, kLongestWaitForTurn,
                            [&] { return turns_ < config.limits.questions; })) {
    throw HttpError(503, "too many questions are being answered; try again");
  }
  ++turns_;
}

void Service::end_turn() {
  const std::scoped_lock lock(mutex_);
  --turns_;
  turn_ended_.notify_one();
}

std::shared_ptr<const View> Service::view(const Ask& ask) {
  struct Held {
    std::shared_ptr<void> turn;
    std::optional<View> view;
  };
  const auto held = std::make_shared<Held>();
  take_turn();
  held->turn = {nullptr, [this](void*) { end_turn(); }};
  return {held, &held->view.emplace(load_view(store, catalog, ask, &kept_join))};
}

Ask Service::ask_of(const HttpRequest& request, const std::string& job) const {
  Ask ask{.job = job, .zone = zone_asked(request, config.zone)};
  if (const auto at = request.parameter("at"))
    ask.at = Moment::parse(with_plus_restored(*at), ask.zone);
  if (const auto window = request.parameter("window")) ask.window = parse_window(*window);
  return ask;
}

TextStyle Service::style_of(const HttpRequest& request) const {
  TextStyle style{.colour = request.parameter("colour") == "true",
                  .zone = zone_asked(request, config.zone)};
  const std::string width = request.parameter("width").value_or("");
  std::from_chars(width.data(), width.data() + width.size(), style.width);
  style.width = std::clamp<size_t>(style.width, 20, 1000);
  return style;
}

bool wants_text(const HttpRequest& request) {
  const std::string format = request.parameter("format").value_or("json");
  if (format != "json" && format != "text")
    throw InputError(fmt::format("format: '{}' is neither json nor text", format));
  return format == "text";
}

}  // namespace yg
