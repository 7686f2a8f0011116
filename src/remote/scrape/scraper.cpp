#include "remote/scrape/scraper.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <thread>

#include "formats/metrics/prometheus_text.h"
#include "formats/text/strings.h"
#include "model/clock.h"
#include "model/error.h"
#include "remote/polling.h"
#include "remote/scrape/discovery.h"

namespace yg::remote {
namespace {

constexpr size_t kLargestScrape = size_t{64} << 20;

// Adds a target's labels to the series that lack them.
class TargetLabels final : public Sink {
 public:
  TargetLabels(const LabelSet& added, Sink& sink) : added_(added), sink_(sink) {}

  SeriesId series(std::string_view name, std::span<const Label> labels) override {
    all_.assign(labels.begin(), labels.end());
    // A scrape has no path that could name its host.
    std::erase_if(all_, [](const Label& label) {
      return label.name == "__file__" || label.name == "__folder__" || label.value.empty();
    });
    for (const auto& [label, value] : added_) {
      if (std::ranges::count(all_, label, &Label::name) == 0) all_.push_back({label, value});
    }
    return sink_.series(name, all_);
  }
  void sample(SeriesId series, int64_t unix_millis, double value) override {
    sink_.sample(series, unix_millis, value);
  }

 private:
  const LabelSet& added_;
  Sink& sink_;
  std::vector<Label> all_;
};

Fetched fetch_page(const ScrapeConfig& config, const Target& target, const std::stop_token& stop) {
  Endpoint exporter = config.access;
  exporter.url = target.url;
  try {
    return HttpClient().fetch(exporter,
                              {.headers = {{"Accept", "text/plain;version=0.0.4,*/*;q=0.1"}},
                               .seconds = config.timeout,
                               .most_bytes = kLargestScrape,
                               .stop = stop});
  } catch (const NetworkError& error) {
    // The report has the URL already.
    throw InputError(std::string(text::after(error.what(), ": ")));
  }
}

void scrape(const ScrapeConfig& config, const Target& target, Intake& intake,
            const std::stop_token& stop) {
  const Time time = wall_clock();
  const Fetched page = fetch_page(config, target, stop);
  if (!page.ok()) throw InputError(page.describe());
  FileReport report;
  intake.take({.time = time}, [&](Sink& sink) {
    TargetLabels labelled(target.labels, sink);
    MemoryStream stream(page.body);
    ReadContext context("", TimeZone(), labelled);
    read_prometheus_text(stream, context);
    report = context.report();
    if (report.counts.samples.value_or(0) == 0)
      throw InputError("the answer has no metrics: " + text::excerpt(page.body));
  });
  if (!report.warnings.empty())
    throw InputError(report.warnings.front() + "; the other lines are kept");
}

std::string source_name(const Target& target) {
  const std::string url = without_credentials(target.url);
  const std::string& instance = target.labels.at("instance");
  return text::contains(url, instance) ? "scrape " + url
                                       : fmt::format("scrape {} ({})", url, instance);
}

class Scraper {
 public:
  Scraper(const ScrapeConfig& config, const SchedulerHosts& hosts, Intake& intake)
      : config_(config), intake_(intake), discovery_(config, hosts, intake) {}

  void run(const std::stop_token& stop) {
    constexpr double kLongestBetweenLooks = 5;
    constexpr double kShortestRest = 0.02;
    double next_look = 0;
    for (double next = 0; rest(stop, std::max(kShortestRest, next - steady_seconds()));) {
      const double now = steady_seconds();
      if (now >= next_look) {
        adopt(discovery_.look(stop), now);
        next_look = now + std::min(config_.interval, kLongestBetweenLooks);
      }
      next = next_look;
      for (auto& [target, slot] : slots_) {
        if (!slot.busy && slot.thread.joinable()) slot.thread.join();
        if (slot.due <= now) start(target, slot, now, stop);
        next = std::min(next, slot.due);
      }
    }
  }

 private:
  struct Slot {
    double due = 0;
    bool listed = true;
    std::atomic<bool> busy = false;
    // Last, so that it ends before what it uses.
    std::jthread thread;
  };

  void adopt(const std::set<Target>& targets, double now) {
    constexpr size_t kPlaces = 1000;
    for (auto& [target, slot] : slots_) slot.listed = targets.contains(target);
    std::erase_if(slots_, [&](const auto& entry) {
      const bool gone = !entry.second.listed && !entry.second.busy;
      if (gone) intake_.forget(source_name(entry.first));
      return gone;
    });
    for (const Target& target : targets) {
      const auto [place, added] = slots_.try_emplace(target);
      if (!added) continue;
      // Spread over the interval, so that the load is even.
      const size_t hash = std::hash<std::string>()(source_name(target));
      place->second.due = now + config_.interval * static_cast<double>(hash % kPlaces) / kPlaces;
    }
  }

  // A target that is still answering its last scrape misses this one.
  void start(const Target& target, Slot& slot, double now, const std::stop_token& stop) {
    slot.due += config_.interval * (std::floor((now - slot.due) / config_.interval) + 1);
    if (slot.thread.joinable() || !slot.listed) return;
    slot.busy = true;
    try {
      slot.thread = std::jthread([this, &target, &slot, stop] {
        attempt(intake_, source_name(target), stop,
                [&] { scrape(config_, target, intake_, stop); });
        slot.busy = false;
      });
    } catch (const std::system_error& error) {
      slot.busy = false;
      intake_.report(source_name(target), fmt::format("no thread to be had: {}", error.what()));
    }
  }

  const ScrapeConfig& config_;
  Intake& intake_;
  TargetDiscovery discovery_;
  std::map<Target, Slot> slots_;
};

}  // namespace

void follow_exporters(const ScrapeConfig& config, const SchedulerHosts& hosts, Intake& intake,
                      const std::stop_token& stop) {
  Scraper(config, hosts, intake).run(stop);
}

}  // namespace yg::remote
