#include "remote/polling.h"

#include <fmt/format.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "formats/format.h"
#include "formats/text/strings.h"
#include "model/clock.h"
#include "model/error.h"

namespace yg::remote {

bool rest(const std::stop_token& stop, double seconds) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, std::chrono::duration<double>(seconds),
                                         [] { return false; });
  return !stop.stop_requested();
}

void repeat(const std::stop_token& stop, double interval, const std::function<void()>& work) {
  for (double started = steady_seconds();; started = steady_seconds()) {
    work();
    if (!rest(stop, started + interval - steady_seconds())) return;
  }
}

bool attempt(Intake& intake, const std::string& source, const std::stop_token& stop,
             const std::function<void()>& work) {
  std::string problem;
  try {
    work();
  } catch (const std::exception& error) {
    problem = text::printable(error.what());
  }
  if (!stop.stop_requested()) intake.report(source, problem);
  return problem.empty();
}

CommandOutput run_to_success(std::span<const std::string> words, double seconds,
                             const std::stop_token& stop) {
  const std::array<std::string, 1> settings = {"SLURM_TIME_FORMAT=%s"};
  CommandOutput output = run_program(words, settings, {.seconds = seconds, .stop = stop});
  if (output.failure.empty()) return output;
  throw InputError(fmt::format("{}: {}", fmt::join(words, " "),
                               output.installed ? output.failure : "it is not installed"));
}

void read_whole(const std::string& origin, std::string_view text, Sink& sink) {
  MemoryStream stream(text);
  ReadContext context(origin, TimeZone::local(), sink);
  read_content(stream, context);
  const FileReport report = context.report();
  if (!report.warnings.empty()) throw InputError(origin + ": " + report.warnings.front());
}

void Listing::add(const ClusterFact& fact) {
  if (const auto* node = std::get_if<NodeRecord>(&fact.what)) nodes.push_back(*node);
  if (const auto* pod = std::get_if<PodRecord>(&fact.what)) pods.push_back(*pod);
}

}  // namespace yg::remote
