#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "report/words.h"
#include "server/exposition.h"
#include "server/routes.h"

namespace yg {
namespace {

// After this long with no data, a job that was healthy is no longer known to be.
constexpr double kSecondsUntilSilent = 600;

std::optional<double> resident_bytes() {
  double pages = 0;
  double resident = 0;
  if (!(std::ifstream("/proc/self/statm") >> pages >> resident)) return std::nullopt;
  return resident * static_cast<double>(sysconf(_SC_PAGESIZE));
}

void add_own_health(const Service& service, const Router& router, Exposition& page) {
  const auto one = [&](std::string_view name, std::string_view help, std::optional<double> value) {
    page.family(name, help);
    page.sample(value);
  };
  const StoreFigures figures = service.store.figures();
  const auto board = service.watcher.board();
  page.family("yieldgraph_build_info", "The release.");
  page.sample(1, {{"version", YIELDGRAPH_VERSION}});
  one("process_start_time_seconds", "When the server started.", service.started);
  one("process_resident_memory_bytes", "Memory in use.", resident_bytes());
  one("yieldgraph_newest_data_timestamp_seconds", "The time of the newest data, or 0.",
      service.store.newest().value_or(0));
  one("yieldgraph_judged_timestamp_seconds", "The time up to which jobs have been judged, or 0.",
      board ? board->round.period.to : 0);
  one("yieldgraph_round_seconds", "How long it took to judge every job.",
      board ? board->seconds : 0);
  one("yieldgraph_stored_rows_total", "Samples and steps stored since the start.",
      figures.rows_written);
  one("yieldgraph_head_series", "Series since the last block was written.", figures.series);
  one("yieldgraph_blocks", "Files of older samples.", figures.blocks);
  one("yieldgraph_block_bytes", "The size of those files.", figures.block_bytes);
  one("yieldgraph_alerts_waiting", "Alerts that a receiver has not yet taken.",
      service.watcher.alerts_waiting());
  page.family("yieldgraph_part_up",
              "Whether a source, a receiver or a part of the server fared well last.");
  for (const Health::Part& part : service.health.parts())
    page.sample(part.problem.empty(), {{"part", part.name}});
  page.family("yieldgraph_http_responses_total", "Answers, by status.");
  for (const auto& [status, count] : router.answers())
    page.sample(count, {{"code", std::to_string(status)}});
}

void add_incident_counts(const IncidentList& incidents, Exposition& page) {
  page.family("yieldgraph_open_incidents", "Incidents that are open.");
  for (const std::string_view severity : {"critical", "warning"}) {
    page.sample(std::ranges::count_if(
                    incidents,
                    [&](const auto& one) { return !one->closed && one->severity() == severity; }),
                {{"severity", severity}});
  }
  page.family("yieldgraph_incident_lost_gpus",
              "The GPU-hours that an open incident loses each hour.");
  for (const auto& one : incidents) {
    const Incident& incident = *one;
    if (incident.closed) continue;
    page.sample(incident.gpu_hours_per_hour(), {{"incident", std::to_string(incident.id)},
                                                {"entity", incident.blame.entity},
                                                {"kind", incident.blame.kind}});
  }
}

void add_job_verdicts(const Board& board, bool silent, Exposition& page) {
  page.family("yieldgraph_job_verdict", "1 for the verdict on a job at present.");
  for (const auto& [job, standing, present] : board.jobs) {
    const Verdict verdict = silent && present == Verdict::kHealthy ? Verdict::kUnknown : present;
    page.sample(1, {{"job_id", job.job},
                    {"verdict", name_of(verdict)},
                    {"name", job.name},
                    {"user", job.user},
                    {"account", standing.account}});
  }
  page.family("yieldgraph_job_gpus", "The GPUs that a job holds.");
  for (const Board::Entry& job : board.jobs)
    page.sample(job.standing.ended ? 0 : job.diagnosis.gpus, {{"job_id", job.diagnosis.job}});
  page.family("yieldgraph_job_lost_gpu_hours",
              "What a job has lost against its healthy pace, within the watch's horizon.");
  for (const Board::Entry& job : board.jobs)
    page.sample(job.diagnosis.lost_gpu_hours, {{"job_id", job.diagnosis.job}});
}

void add_yields(const Bookkeeper& bookkeeper, Exposition& page) {
  page.family("yieldgraph_job_yield",
              "The useful share of a job's GPU-hours, within the watch's horizon.");
  for (const auto& [job, yield] : bookkeeper.recent_yields()) page.sample(yield, {{"job_id", job}});
}

void add_holders(const Board& board, Exposition& page) {
  page.family("yieldgraph_gpu_job",
              "1 for each job that holds a GPU. Join on UUID, or on host and gpu.");
  for (const auto& [job, standing, present] : board.jobs) {
    if (standing.ended) continue;
    for (const HeldGpu& gpu : standing.gpus) {
      page.sample(1, {{"job_id", job.job},
                      {"user", job.user},
                      {"host", gpu.host},
                      {"gpu", gpu.index},
                      {"UUID", gpu.uuid}});
    }
  }
  page.family("yieldgraph_host_job", "1 for each job that runs on a host.");
  for (const auto& [job, standing, present] : board.jobs) {
    if (standing.ended) continue;
    for (const std::string& host : standing.hosts)
      page.sample(1, {{"job_id", job.job}, {"user", job.user}, {"host", host}});
  }
}

}  // namespace

void add_metrics_route(Service& service, Router& router) {
  router.add({"GET", "/metrics", Need::kRead, [&](auto&, auto&) {
                Exposition page;
                add_own_health(service, router, page);
                add_incident_counts(*service.watcher.incidents(), page);
                add_yields(service.bookkeeper, page);
                if (const auto board = service.watcher.board()) {
                  const bool silent =
                      service.store.clock() - board->round.period.to > kSecondsUntilSilent;
                  add_job_verdicts(*board, silent || service.is_cut_off(), page);
                  add_holders(*board, page);
                }
                return HttpResponse{200, "text/plain; version=0.0.4; charset=utf-8", page.text()};
              }});
}

}  // namespace yg
