#include "targets.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <utility>

#include "agent/kernel_events.h"
#include "agent/mounts.h"
#include "agent/workload.h"
#include "analysis/coverage.h"
#include "analysis/diagnose.h"
#include "answers/period_options.h"
#include "formats/collectives/pickle.h"
#include "formats/format.h"
#include "formats/slurm/host_list.h"
#include "formats/slurm/slurm_values.h"
#include "formats/text/clock.h"
#include "formats/text/local_dates.h"
#include "formats/text/path_hints.h"
#include "formats/text/strings.h"
#include "ingest/collector.h"
#include "ledger/statement/terms.h"
#include "model/error.h"
#include "model/pci_address.h"
#include "query/limits.h"
#include "remote/scrape/page_reader.h"
#include "remote/scrape/targets.h"
#include "report/coverage_table.h"
#include "report/file_list.h"
#include "report/json.h"
#include "report/terminal.h"
#include "server/config.h"
#include "sources/unpack.h"

namespace yg::fuzz {
namespace {

constexpr Time kWritten = 1'780'000'000;
// It gives a host, a job and a rank to content that names none.
constexpr std::string_view kPath = "gpu-07/rank3-48213.out";

const Catalog& built_in_catalog() {
  static const Catalog catalog = Catalog::built_in();
  return catalog;
}

// It depends on the input alone, so that a finding can be repeated.
bool is_one_in(size_t count, std::string_view input) {
  return std::hash<std::string_view>()(input) % count == 0;
}

void unless_refused(const std::function<void()>& parse) {
  try {
    parse();
  } catch (const InputError&) {
    return;
  }
}

// Numbers that a reader lets through must be safe in all that follows it.
void diagnose_and_print(Collector&& collector) {
  const Period period;
  const Snapshot snapshot = std::move(collector).finish("");
  const ClusterDiagnosis cluster = diagnose_all(snapshot, period);
  to_json(cluster);
  to_text(cluster, {});
  const Coverage coverage = measure_coverage(snapshot, period);
  to_json(coverage);
  to_text(coverage, {});
}

using Read = decltype(Format::read);

FileReport read_file(std::string_view path, std::string_view content, Sink& sink, Read read) {
  MemoryStream stream(content);
  ReadContext context(std::string(path), TimeZone(), sink);
  context.set_written(kWritten);
  unless_refused([&] { read(stream, context); });
  return context.report();
}

// An input may hold several files, each of which starts with this mark, its path and a line end.
constexpr std::string_view kFileMark = "\f\f";

std::vector<FileReport> read_files(std::string_view input, Sink& sink, Read read) {
  if (!text::take(input, kFileMark)) return {read_file(kPath, input, sink, read)};
  std::vector<FileReport> reports;
  for (const std::string_view file : text::split(input, kFileMark)) {
    reports.push_back(read_file(text::before(file, "\n"), text::after(file, "\n"), sink, read));
  }
  return reports;
}

// A few bytes can stand for a vast cluster or job, which is sound input but takes all the time.
bool is_vast(const std::vector<FileReport>& reports) {
  return std::ranges::any_of(reports, [](const FileReport& file) {
    const FileCounts& counts = file.counts;
    return counts.hosts > 1000U || (counts.ranks > 5000U && counts.ranks <= 1'000'001U);
  });
}

// So can one rank of a RAS report that does not tell how many there are.
bool implies_vast_job(const CollectiveFact& fact) {
  const auto* const report = std::get_if<RasReport>(&fact.what);
  return report != nullptr && std::ranges::any_of(report->communicators, [](const auto& entry) {
           const auto is_far = [](int rank) { return rank > 5000; };
           return std::ranges::any_of(entry.second.missing, is_far) ||
                  std::ranges::any_of(entry.second.launches, [&](const auto& launches) {
                    return std::ranges::any_of(std::views::keys(launches.second.behind), is_far);
                  });
         });
}

void run_reader(const Format& format, std::string_view input) {
  Collector collector(built_in_catalog());
  const std::vector<FileReport> reports = read_files(input, collector, format.read);
  if (!is_one_in(4, input) || is_vast(reports) ||
      std::ranges::any_of(collector.observed().collective_facts, implies_vast_job))
    return;
  to_json(reports);
  to_text(reports, {});
  diagnose_and_print(std::move(collector));
}

void run_incident(std::string_view input) {
  Collector collector(built_in_catalog());
  if (is_vast(read_files(input, collector, read_content))) return;
  diagnose_and_print(std::move(collector));
}

void run_unpack(std::string_view input) {
  StoredBytes stream(input);
  Sink sink;
  unpack_and_read(stream, {"capture", kWritten}, TimeZone(), sink);
}

void run_pickle(std::string_view input) {
  DataTree tree;
  unless_refused([&] { decode_pickle(input, tree); });
}

void run_host_list(std::string_view input) {
  unless_refused([&] { expand_host_list(input); });
}

// Times, durations and the other small values that readers and options share.
void run_values(std::string_view input) {
  static const TimeZone zone = TimeZone::named("America/New_York");
  std::string_view iso = input;
  std::string_view month = input;
  text::take_weekday(month);
  for (const auto& time : {parse_timestamp(input, zone), text::take_iso_time(iso, zone),
                           text::take_month_time(month, zone, kWritten),
                           text::parse_local_date(input, text::DateOrder::kDayFirst, zone)}) {
    if (time) (void)zone.format(*time, "%F %T");
  }
  for (const auto& seconds : {parse_duration(input), parse_slurm_duration(input)}) {
    if (seconds) describe_duration(*seconds);
  }
  parse_slurm_state(input);
  gpus_in_tres(input);
  gpus_in_gres(input);
  gpu_indices_in_gres(input);
  PciAddress::parse(input);
  text::job_from_path(input);
  text::rank_from_path(input);
  text::host_from_path(input);
  unless_refused([&] { (void)Moment::parse(input, zone).resolve(kWritten); });
  unless_refused([&] { parse_retention(input); });
  unless_refused([&] { parse_url(input); });
  const std::string word(input);
  unless_refused([&] { query::parse_limits(word, word, word); });
  for (const std::string_view term : ledger::kTermNames)
    unless_refused([&] { ledger::YieldTerms().set(term, input, term); });
}

// What the agent reads of a host, and of its own earlier run.
void run_agent_files(std::string_view input) {
  const auto mounts = agent::parse_mountinfo(input);
  agent::map_to_host(mounts, std::span(mounts).subspan(mounts.size() / 2));
  agent::KernelRecord::parse(input);
  agent::slurm_job_in(input);
  agent::pod_uid_in(input);
  agent::variable_in(input, "SLURM_JOB_ID");
  (void)agent::Progress::parse(input).to_text();
}

void run_target_file(std::string_view input) {
  unless_refused([&] { remote::parse_target_file({}, input); });
}

void run_scrape(std::string_view input) {
  Collector collector(built_in_catalog());
  remote::read_page(input, {{"instance", "gpu-07:9400"}}, 0, collector);
}

void run_catalog(std::string_view input) {
  Catalog catalog = built_in_catalog();
  const std::array files = {CatalogFile{"site.toml", input}};
  unless_refused([&] { catalog.extend(files); });
}

}  // namespace

std::string format_of(std::string_view content) {
  Sink sink;
  return read_file(kPath, content, sink, read_content).format;
}

std::vector<Target> targets() {
  std::vector<Target> all;
  std::map<std::string_view, int> readers;
  for (const Format& format : formats()) {
    const int number = ++readers[format.name];
    all.push_back(
        {number == 1 ? std::string(format.name) : fmt::format("{}.{}", format.name, number),
         [&format](std::string_view input) { run_reader(format, input); }});
  }
  all.insert(all.end(), {{"sniff", format_of},
                         {"incident", run_incident},
                         {"unpack", run_unpack},
                         {"pickle", run_pickle},
                         {"host-list", run_host_list},
                         {"values", run_values},
                         {"agent-files", run_agent_files},
                         {"target-file", run_target_file},
                         {"scrape", run_scrape},
                         {"catalog", run_catalog}});
  std::ranges::move(server_targets(), std::back_inserter(all));
  return all;
}

}  // namespace yg::fuzz
