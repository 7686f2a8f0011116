#include "remote/scrape/scraper.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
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

// Scrapes start, and are handed to the writer, only on a tick, so that many share a wake-up.
int64_t ticks_in(double interval) {
  constexpr double kLongestTick = 0.25;
  constexpr int64_t kFewestTicks = 4;
  return std::max(kFewestTicks, static_cast<int64_t>(std::ceil(interval / kLongestTick)));
}

class Scraper {
 public:
  Scraper(const ScrapeConfig& config, const SchedulerHosts& hosts, size_t most_idle, Intake& intake)
      : config_(config),
        intake_(intake),
        discovery_(config, hosts, intake),
        exporter_(config.access),
        pool_(most_idle),
        writer_(intake) {}

  void run(const std::stop_token& stop) {
    constexpr double kLongestBetweenLooks = 5;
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
      pool_.work_until(began + static_cast<double>(tick + 1) * tick_seconds);
      writer_.add(answered_);
      answered_.clear();
    }
  }

 private:
  struct Slot {
    // The tick of its next scrape.
    int64_t due = 0;
    bool listed = true;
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
      const bool gone = !entry.second.listed && !entry.second.scrape.busy;
      if (gone) intake_.forget(entry.second.scrape.source);
      return gone;
    });
  }

  // A target whose last scrape is still being answered or stored misses this one.
  void start(Slot& slot, int64_t tick, int64_t unix_millis) {
    slot.due += ticks_ * ((tick - slot.due) / ticks_ + 1);
    Scrape& scrape = slot.scrape;
    if (!slot.listed || scrape.busy.exchange(true)) return;
    scrape.unix_millis = unix_millis;
    exporter_.url = scrape.target->url;
    pool_.start(exporter_, request_, [this, &scrape](Fetched answer, std::string problem) {
      scrape.answer = std::move(answer);
      scrape.problem = std::move(problem);
      answered_.push_back(&scrape);
    });
  }

  const ScrapeConfig& config_;
  Intake& intake_;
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
