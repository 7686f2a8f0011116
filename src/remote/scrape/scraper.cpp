#include "remote/scrape/scraper.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "formats/text/strings.h"
#include "model/clock.h"
#include "net/http_pool.h"
#include "remote/polling.h"
#include "remote/scrape/discovery.h"
#include "remote/scrape/scrape_writer.h"

namespace yg::remote {
namespace {

std::string source_name(const Target& target) {
  const std::string url = without_credentials(target.url);
  const std::string& instance = target.labels.at("instance");
  return text::contains(url, instance) ? "scrape " + url
                                       : fmt::format("scrape {} ({})", url, instance);
}

// Scrapes start, and are handed to the writer, only on a tick, so that many share a wake-up and a
// sync.
int64_t ticks_in(double interval) {
  constexpr double kLongestTick = 1;
  constexpr int64_t kFewestTicks = 5;
  return std::max(kFewestTicks, static_cast<int64_t>(std::ceil(interval / kLongestTick)));
}

class Scraper {
 public:
  Scraper(const ScrapeConfig& config, const SchedulerHosts& hosts, size_t most_idle, Intake& intake)
      : config_(config),
        intake_(intake),
        connections_left_(most_idle),
        discovery_(config, hosts, intake),
        exporter_(config.access),
        writer_(intake) {}

  void run(const std::stop_token& stop) {
    constexpr double kLongestBetweenLooks = 5;
    constexpr double kLongestToStop = 0.25;
    const double tick_seconds = config_.interval / static_cast<double>(ticks_);
    const double began = steady_seconds();
    for (double next_look = 0; !stop.stop_requested();) {
      const double now = steady_seconds();
      const auto tick = static_cast<int64_t>((now - began) / tick_seconds);
      if (now >= next_look) {
        if (const auto targets = discovery_.look(stop)) adopt(*targets, tick);
        forget_unlisted();
        next_look = now + std::min(config_.interval, kLongestBetweenLooks);
      }
      const int64_t unix_millis = std::llround(wall_clock() * 1000);
      for (auto& [target, slot] : slots_) {
        if (slot.due <= tick) start(slot, tick, unix_millis);
      }
      const double next_tick = began + static_cast<double>(tick + 1) * tick_seconds;
      while (steady_seconds() < next_tick && !stop.stop_requested())
        pool_.work_until(std::min(next_tick, steady_seconds() + kLongestToStop));
      writer_.add(answered_);
      answered_.clear();
    }
  }

 private:
  struct Slot {
    // The tick of its next scrape.
    int64_t due = 0;
    bool listed = true;
    std::unique_ptr<KeptConnection> connection;
    Scrape scrape;
  };

  void adopt(const std::set<Target>& targets, int64_t tick) {
    for (auto& [target, slot] : slots_) slot.listed = targets.contains(target);
    for (const Target& target : targets) {
      const auto [place, added] = slots_.try_emplace(target);
      if (!added) continue;
      Slot& slot = place->second;
      slot.scrape.target = &place->first;
      slot.scrape.source = source_name(target);
      // Spread over the interval, so that the load is even.
      slot.due = tick + static_cast<int64_t>(std::hash<std::string>()(slot.scrape.source) % ticks_);
    }
  }

  void forget_unlisted() {
    std::erase_if(slots_, [&](const auto& entry) {
      const Slot& slot = entry.second;
      if (slot.listed || slot.scrape.busy) return false;
      intake_.forget(slot.scrape.source);
      if (slot.connection) ++connections_left_;
      return true;
    });
  }

  // A target whose last scrape is still being answered or stored misses this one.
  void start(Slot& slot, int64_t tick, int64_t unix_millis) {
    slot.due += ticks_ * ((tick - slot.due) / ticks_ + 1);
    Scrape& scrape = slot.scrape;
    if (!slot.listed || scrape.busy.exchange(true)) return;
    if (!slot.connection && connections_left_ > 0) {
      slot.connection = std::make_unique<KeptConnection>();
      --connections_left_;
    }
    scrape.unix_millis = unix_millis;
    exporter_.url = scrape.target->url;
    HttpPool::Done done = [this, &scrape](Fetched answer, std::string problem) {
      scrape.answer = std::move(answer);
      scrape.problem = std::move(problem);
      answered_.push_back(&scrape);
    };
    pool_.start(exporter_, request_, slot.connection.get(), std::move(done));
  }

  const ScrapeConfig& config_;
  Intake& intake_;
  size_t connections_left_;
  const int64_t ticks_ = ticks_in(config_.interval);
  const Fetch request_{.headers = {{"Accept", "text/plain;version=0.0.4,*/*;q=0.1"}},
                       .seconds = config_.timeout,
                       .most_bytes = kLargestScrape};
  TargetDiscovery discovery_;
  Endpoint exporter_;
  std::map<Target, Slot> slots_;
  std::vector<Scrape*> answered_;
  // Last, so that they end before the slots.
  HttpPool pool_;
  ScrapeWriter writer_;
};

}  // namespace

void follow_exporters(const ScrapeConfig& config, const SchedulerHosts& hosts, size_t most_idle,
                      Intake& intake, const std::stop_token& stop) {
  // It ends early only where the system has no thread, descriptor or memory to give.
  repeat(stop, config.interval, [&] {
    attempt(intake, "the scraper", stop, [&] {
      Scraper scraper(config, hosts, most_idle, intake);
      intake.forget("the scraper");
      scraper.run(stop);
    });
  });
}

}  // namespace yg::remote
