#pragma once

#include <cstddef>
#include <stop_token>

#include "model/intake.h"
#include "remote/scheduler_hosts.h"
#include "remote/source_config.h"

namespace yg::remote {

// Scrapes the targets of one [[scrape]] until the stop. No target waits for another. Up to
// `most_idle` connections stay open from one scrape to the next.
void follow_exporters(const ScrapeConfig& config, const SchedulerHosts& hosts, size_t most_idle,
                      Intake& intake, const std::stop_token& stop);

}  // namespace yg::remote
