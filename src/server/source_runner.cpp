#include "server/source_runner.h"

#include <fmt/format.h>

#include <set>

#include "model/fingerprint.h"

namespace yg {
namespace {

// Empty where there are no sources.
std::string duty_for(const remote::SourcesConfig& config) {
  std::set<std::string_view> kinds;
  std::string whom;
  for (const remote::ScrapeConfig& scrape : config.scrapes) {
    kinds.insert("exporters");
    whom +=
        fmt::format("{} {} {} {}\n", fmt::join(scrape.targets, ","), fmt::join(scrape.files, ","),
                    fmt::join(scrape.scheduler_ports, ","), scrape.path);
  }
  if (config.slurm) kinds.insert("slurm");
  if (config.fabric) kinds.insert("fabric");
  if (config.kubernetes) {
    kinds.insert("kubernetes");
    whom += fmt::format("{}", fmt::join(config.kubernetes->namespaces, ","));
  }
  return kinds.empty()
             ? ""
             : fmt::format("sources: {} {:x}", fmt::join(kinds, ", "), fingerprint_of(whom));
}

}  // namespace

SourceRunner::SourceRunner(Service& service) : service_(service) {
  const std::string duty = duty_for(service.config.sources);
  if (service.team == nullptr || duty.empty()) {
    start_sources();
    return;
  }
  service.team->apply_for(duty);
  routine_.emplace([this, duty](const std::stop_token& /*stop*/) {
    try {
      if (service_.is_cut_off() || !service_.team->has_duty(duty)) {
        sources_.reset();
      } else if (!sources_) {
        start_sources();
        service_.forget(duty);
      }
    } catch (const std::exception& error) {
      service_.report(duty, error.what());
    }
    return 1.0;
  });
}

void SourceRunner::start_sources() {
  sources_.emplace(
      service_.config.sources, service_, [this](Sink& sink) { service_.store.open_records(sink); },
      service_.store.newest());
}

}  // namespace yg
