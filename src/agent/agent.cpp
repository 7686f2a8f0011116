#include "agent/agent.h"

#include <fmt/core.h>

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>

#include "agent/job_output.h"
#include "agent/report.h"
#include "agent/spool.h"
#include "model/clock.h"
#include "model/error.h"

namespace yg::agent {
namespace {

constexpr int64_t kRoundsToLook = 3;
constexpr int64_t kRoundsToReadWiring = 12;
// A server may have been given a new store.
constexpr int64_t kRoundsToRepeatWiring = 120;
constexpr int64_t kLinksInLook = 5000;
constexpr int kKernelLinesInRound = 10'000;
constexpr int kKernelLinesAtOnce = 1'000'000;
constexpr int kSpoolFilesInRound = 8;

uint64_t mib_to_bytes(double mib) { return static_cast<uint64_t>(mib * (1 << 20)); }

std::string host_name(const Options& options, const HostFiles& files) {
  std::string name = options.host.empty() ? files.value("proc/sys/kernel/hostname") : options.host;
  if (name.empty()) {
    throw InputError(fmt::format("{} has no proc/sys/kernel/hostname. Name the host with --host.",
                                 options.root));
  }
  return name;
}

// By its name alone, since resolving links would touch the mount.
std::string local_folder(const std::string& path) {
  const auto mounts = parse_mountinfo(HostFiles("/").read("proc/self/mountinfo"));
  const Mount* const mount = path.starts_with('/') ? mount_holding(path, mounts) : nullptr;
  if (mount != nullptr && mount->is_shared()) {
    throw InputError(fmt::format("{} is on a {} mount, which may hang. Name a local folder.", path,
                                 mount->type));
  }
  return path;
}

Endpoint server_of(const Options& options) {
  Endpoint server{.url = options.server, .ca_file = options.ca_file};
  if (server.url.find("://") == std::string::npos) server.url.insert(0, "http://");
  if (!server.url.starts_with("http://") && !server.url.starts_with("https://"))
    throw InputError("--server must start with http:// or https://");
  if (!options.token_file.empty()) {
    // It is read for each request. This only fails early.
    read_secret(options.token_file);
    server.bearer_token_file = options.token_file;
  } else if (const char* token = std::getenv("YIELDGRAPH_TOKEN")) {
    server.bearer_token = token;
  }
  return server;
}

class Agent {
 public:
  Agent(const Options& options, const Log& log, const std::stop_token& stop)
      : files_(options.root),
        host_(host_name(options, files_)),
        uplink_(server_of(options), log, stop),
        spool_(local_folder(options.spool), mib_to_bytes(options.spool_mib)),
        progress_(Progress::parse(spool_.load_progress())),
        kernel_(files_, progress_),
        output_(local_folder(options.jobs_dir), mib_to_bytes(options.jobs_mib), progress_, log),
        log_(log) {
    if (!kernel_.problem().empty()) log(kernel_.problem());
  }

  // What is newest goes first, so that a backlog delays no diagnosis.
  void run_round(int64_t round) {
    uplink_.begin_round();
    if (round % kRoundsToReadWiring == 0) read_wiring(round % kRoundsToRepeatWiring == 0);
    send_wiring();
    const bool had_events = send_news(round % kRoundsToLook == 0);
    output_.forward(uplink_, wall_clock());
    send_spooled();
    if (had_events || round % kRoundsToReadWiring == 0) save_progress();
  }

  void save_progress() { spool_.save_progress(progress_.to_text()); }

 private:
  void read_wiring(bool repeat) {
    devices_ = finder_.find();
    mounts_ = find_mounts(files_);
    Report report(host_);
    report.add_wiring(devices_, mounts_);
    wiring_is_due_ = wiring_is_due_ || repeat || report.line() != wiring_;
    wiring_ = report.line();
  }

  // It replaces the wiring that the server has, so it is never spooled.
  void send_wiring() {
    if (!wiring_is_due_) return;
    wiring_is_due_ =
        uplink_.send({kReportName, wiring_, "", "agent/" + host_}) == Outcome::kTryLater;
  }

  // Says whether the kernel had any.
  bool send_news(bool with_look) {
    const std::vector<KernelEvent> events = kernel_.take_new(wall_clock(), kKernelLinesInRound);
    if (events.empty() && !with_look) return false;
    Report report(host_);
    if (with_look) {
      report.add_look(wall_clock(), holders_.look(devices_, mounts_, kLinksInLook), devices_,
                      progress_.dropped);
    }
    if (kernel_.problem().empty()) report.add_kernel_events(events);
    const std::string line = report.line();
    const Outcome outcome = uplink_.send({kReportName, line});
    if (outcome == Outcome::kRefusedForGood) progress_.drop(kDroppedReports, 1);
    if (outcome == Outcome::kTryLater) keep(line);
    return !events.empty();
  }

  void keep(const std::string& line) {
    const uint64_t lost = spool_.add(line);
    progress_.drop(kDroppedReports, lost);
    if (lost > 0 && !std::exchange(is_losing_, true))
      log_("the spool or its disk is full, so reports are being dropped");
  }

  void send_spooled() {
    for (int sent = 0; sent < kSpoolFilesInRound && !spool_.empty() && uplink_.is_open(); ++sent) {
      const std::string lines = spool_.oldest();
      const Outcome outcome = lines.empty() ? Outcome::kTaken : uplink_.send({kReportName, lines});
      if (outcome == Outcome::kTryLater) return;
      if (outcome == Outcome::kRefusedForGood) progress_.drop(kDroppedReports, count_lines(lines));
      spool_.remove_oldest();
      is_losing_ = false;
    }
  }

  static constexpr const char* kReportName = "agent.jsonl";

  HostFiles files_;
  std::string host_;
  Uplink uplink_;
  Spool spool_;
  Progress progress_;
  KernelEvents kernel_;
  JobOutput output_;
  Log log_;
  DeviceFinder finder_{files_};
  GpuHolders holders_{files_};
  std::vector<Device> devices_;
  std::vector<Mount> mounts_;
  std::string wiring_;
  bool wiring_is_due_ = false;
  bool is_losing_ = false;
};

}  // namespace

std::string report_once(const Options& options, const Log& log) {
  HostFiles files(options.root);
  Report report(host_name(options, files));
  const std::vector<Device> devices = DeviceFinder(files).find();
  const std::vector<Mount> mounts = find_mounts(files);
  report.add_wiring(devices, mounts);
  Progress progress;
  KernelEvents kernel(files, progress);
  const std::vector<KernelEvent> events = kernel.take_new(wall_clock(), kKernelLinesAtOnce);
  report.add_look(wall_clock(), GpuHolders(files).look(devices, mounts, INT64_MAX), devices,
                  progress.dropped);
  if (kernel.problem().empty()) {
    report.add_kernel_events(events);
  } else {
    log(kernel.problem());
  }
  return report.line();
}

void run(const Options& options, const Log& log, const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  const auto interval =
      std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(options.interval));
  Agent agent(options, log, stop);
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  for (int64_t round = 0; !stop.stop_requested(); ++round) {
    const Clock::time_point next = Clock::now() + interval;
    agent.run_round(round);
    never.wait_until(lock, stop, next, [] { return false; });
  }
  agent.save_progress();
}

}  // namespace yg::agent
