#include "remote/slurm/slurm_client.h"

#include <fmt/format.h>

#include "formats/slurm/sacct.h"
#include "formats/text/strings.h"
#include "model/clock.h"
#include "model/error.h"

namespace yg::remote {

void SlurmClient::run_into(const std::vector<std::string>& words, Listing& listing) const {
  const CommandOutput output = run_to_success(words, config_.timeout, stop_);
  if (text::trim(output.text) == "No jobs in the system") return;
  read_whole(words.front(), output.text, listing);
}

Fetched SlurmClient::get(const std::string& path) {
  Fetch request{.path = path, .seconds = config_.timeout, .stop = stop_};
  if (!config_.user.empty()) request.headers.emplace_back("X-SLURM-USER-NAME", config_.user);
  if (!config_.token_file.empty()) {
    // As `scontrol token` prints it, or bare.
    const std::string secret = read_secret(config_.token_file);
    std::string_view token = secret;
    text::take(token, "SLURM_JWT=");
    request.headers.emplace_back("X-SLURM-USER-TOKEN", token);
  }
  return client_.fetch(config_.server, request);
}

void SlurmClient::fetch_into(const std::string& what, Listing& listing) {
  // Each release of Slurm serves a few versions of the API, and drops the oldest.
  constexpr int kOldestVersion = 37;
  constexpr int kNewestVersion = 50;
  const std::string name = without_credentials(config_.server.url);
  Fetched answer{404};
  if (!api_.empty()) answer = get(api_ + what);
  for (int version = kNewestVersion; answer.status == 404 && version >= kOldestVersion; --version) {
    api_ = fmt::format("/slurm/v0.0.{}/", version);
    answer = get(api_ + what);
  }
  if (!answer.ok()) {
    api_.clear();
    throw InputError(fmt::format("{}: {}", name, answer.describe()));
  }
  read_whole(name, answer.body, listing);
}

std::vector<JobRecord> SlurmClient::jobs() {
  constexpr double kSecondsWithoutJson = 600;
  Listing listing;
  if (!config_.server.url.empty()) {
    fetch_into("jobs", listing);
    return std::move(listing.jobs);
  }
  // In JSON no job's name or comment can pass for a field, but not every site has the plugin.
  const bool tries_json = steady_seconds() >= json_from_;
  try {
    if (tries_json) {
      run_into({"squeue", "--all", "--states=all", "--json"}, listing);
      return std::move(listing.jobs);
    }
  } catch (const InputError&) {
    listing.jobs.clear();
  }
  run_into({"scontrol", "--all", "--details", "show", "job"}, listing);
  if (tries_json) json_from_ = steady_seconds() + kSecondsWithoutJson;
  return std::move(listing.jobs);
}

std::vector<NodeRecord> SlurmClient::nodes() {
  Listing listing;
  if (config_.server.url.empty()) {
    run_into({"scontrol", "--all", "show", "node"}, listing);
  } else {
    fetch_into("nodes", listing);
  }
  if (listing.nodes.empty()) throw InputError("Slurm lists no node");
  return std::move(listing.nodes);
}

std::vector<JobRecord> SlurmClient::ended_jobs(double seconds) {
  if (!config_.server.url.empty()) return {};
  const std::string columns =
      "--format=JobID,JobIDRaw,User,Account,Partition,State,Submit,Start,End,NodeList,AllocTRES,"
      "JobName";
  const std::string since = fmt::format("--starttime=now-{:.0f}", seconds);
  const std::vector<std::string> words = {
      "sacct", "--parsable2", "--allocations", "--duplicates", "--allusers", since, columns};
  Listing listing;
  try {
    const CommandOutput output = run_to_success(words, config_.timeout, stop_);
    MemoryStream stream(output.text);
    ReadContext context("sacct", TimeZone::local(), listing);
    // Nothing follows from a job's absence here, so a damaged row need not void the others.
    read_sacct(stream, context);
  } catch (const InputError& error) {
    const std::string_view why = error.what();
    if (!text::contains(why, "storage is disabled") && !why.ends_with("not installed")) throw;
  }
  std::erase_if(listing.jobs, [](const JobRecord& job) {
    return job.state <= JobState::kRunning || !job.start || !job.end || job.hosts.empty();
  });
  return std::move(listing.jobs);
}

}  // namespace yg::remote
