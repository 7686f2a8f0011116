#include "remote/live_sources.h"

#include <sys/resource.h>

#include "model/clock.h"
#include "remote/fabric/fabric_source.h"
#include "remote/kubernetes/mirrors.h"
#include "remote/polling.h"
#include "remote/scrape/scraper.h"
#include "remote/slurm/slurm_source.h"

namespace yg::remote {
namespace {

// Each target holds one, and the usual soft limit is 1,024. Returns the limit.
size_t allow_many_descriptors() {
  constexpr rlim_t kUsual = 1024;
  constexpr rlim_t kEnough = 131072;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return kUsual;
  const rlimit raised{std::max(limit.rlim_cur, std::min(limit.rlim_max, kEnough)), limit.rlim_max};
  return std::min(kEnough,
                  setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur);
}

}  // namespace

LiveSources::LiveSources(SourcesConfig config, Intake& intake,
                         const std::function<void(Sink&)>& open_records, std::optional<Time> newest)
    : config_(std::move(config)) {
  Listing open;
  if (config_.slurm || config_.kubernetes) open_records(open);
  past_ = {std::move(open.jobs), std::move(open.pods), newest.value_or(wall_clock())};
  for (const ScrapeConfig& scrape : config_.scrapes) {
    // The rest of the server needs descriptors too.
    const size_t most_idle = allow_many_descriptors() / 2 / config_.scrapes.size() + 1;
    threads_.emplace_back([this, &scrape, most_idle, &intake](const std::stop_token& stop) {
      follow_exporters(scrape, hosts_, most_idle, intake, stop);
    });
  }
  if (config_.slurm) {
    threads_.emplace_back([this, &intake](const std::stop_token& stop) {
      follow_slurm(*config_.slurm, past_, hosts_, intake, stop);
    });
  }
  if (config_.kubernetes) start_kubernetes(intake);
  if (config_.fabric) {
    threads_.emplace_back([this, &intake](const std::stop_token& stop) {
      follow_fabric(*config_.fabric, intake, stop);
    });
  }
}

void LiveSources::start_kubernetes(Intake& intake) {
  const Endpoint& server = config_.kubernetes->server;
  threads_.emplace_back([this, &server, &intake](const std::stop_token& stop) {
    NodeMirror nodes(hosts_, intake);
    list_and_watch(server, "/api/v1/nodes", nodes, intake, "kubernetes nodes", stop);
  });
  std::vector<std::string> spaces = config_.kubernetes->namespaces;
  if (spaces.empty()) spaces.emplace_back();
  for (const std::string& space : spaces) {
    threads_.emplace_back([this, &server, &intake, space](const std::stop_token& stop) {
      PodMirror pods(space, past_, intake);
      const bool all = space.empty();
      list_and_watch(server, all ? "/api/v1/pods" : "/api/v1/namespaces/" + space + "/pods", pods,
                     intake, all ? "kubernetes pods" : "kubernetes pods in " + space, stop);
    });
  }
}

// Each takes up to a second to notice, so all are told before any is waited for.
LiveSources::~LiveSources() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

}  // namespace yg::remote
