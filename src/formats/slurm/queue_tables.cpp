#include "formats/slurm/queue_tables.h"

#include <algorithm>
#include <array>

#include "formats/fabric/host_output.h"
#include "formats/slurm/slurm_records.h"
#include "formats/text/strings.h"
#include "model/error.h"

namespace yg {
namespace {

// sacct has a JobID too, but none of these columns.
bool is_squeue_header(const text::NamedFields& header) {
  return !header["jobid"].empty() &&
         !header.any({"st", "name", "time", "starttime", "nodes", "nodelistreason"}).empty() &&
         !header.any({"st", "state", "nodelist", "nodelistreason"}).empty();
}

bool is_sinfo_header(const text::NamedFields& header) {
  return header.any({"jobid", "jobidraw", "jobname", "start", "end", "elapsed"}).empty() &&
         !header.any({"nodelist", "hostnames"}).empty() && !header.any({"state", "reason"}).empty();
}

bool is_headless_squeue_row(std::string_view line) {
  return std::ranges::any_of(std::array{"|RUNNING|", "|#RUNNING|", "|PENDING|", "|#PENDING|"},
                             [&](const char* state) { return text::contains(line, state); });
}

bool has_slurm_header(const Head& head, text::HeaderTest fits) {
  return any_early_line(head, [&](std::string_view line) {
    return text::parse_table_header(line, fits).has_value();
  });
}

}  // namespace

int sniff_squeue(const Head& head) {
  if (has_slurm_header(head, is_squeue_header)) return score::kCertain;
  return any_early_line(head, is_headless_squeue_row) ? score::kWeak : score::kNo;
}

void read_squeue(ByteStream& stream, ReadContext& context) {
  SlurmRecords records(context);
  LineReader lines(stream, context);
  context.counts().jobs = 0;
  if (!text::each_table_row(lines, is_squeue_header, {"name"},
                            [&](const auto& row) { records.add_job(row, lines.number()); })) {
    context.counts().jobs.reset();
    throw InputError("the table has no header line; run squeue without -h (--noheader)");
  }
}

int sniff_sinfo(const Head& head) {
  return has_slurm_header(head, is_sinfo_header) ? score::kCertain : score::kNo;
}

void read_sinfo(ByteStream& stream, ReadContext& context) {
  SlurmRecords records(context);
  LineReader lines(stream, context);
  text::each_table_row(lines, is_sinfo_header, {"reason"},
                       [&](const auto& row) { records.add_nodes(row, lines.number()); });
}

}  // namespace yg
