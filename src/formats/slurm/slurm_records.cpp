#include "formats/slurm/slurm_records.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/slurm/host_list.h"
#include "formats/slurm/slurm_values.h"
#include "formats/text/host_names.h"
#include "formats/text/numbers.h"
#include "formats/text/strings.h"
#include "model/error.h"

namespace yg {
namespace {

// An array's task and a part of a heterogeneous job go by the name that sacct gives them.
std::string public_job_id(const text::NamedFields& fields) {
  const std::string_view id = fields["jobid"];
  const auto is_id = [](std::string_view value) { return text::to_integer<int64_t>(value) > 0; };
  if (is_id(fields["arrayjobid"]) && text::all_digits(fields["arraytaskid"])) {
    return fmt::format("{}_{}", fields["arrayjobid"], fields["arraytaskid"]);
  }
  if (is_id(fields["hetjobid"]) && text::all_digits(fields["hetjoboffset"])) {
    return fmt::format("{}+{}", fields["hetjobid"], fields["hetjoboffset"]);
  }
  return text::printable(id);
}

std::string known_text(std::string_view value) {
  return is_slurm_blank(value) ? "" : text::printable(value);
}

// Where the site does not account for GPUs, the request is all that tells their number.
std::optional<int> requested_gpus(const text::NamedFields& fields, size_t hosts) {
  const auto times = [](std::optional<int> each, int64_t count) -> std::optional<int> {
    const int64_t total = each.value_or(0) * count;
    return total > 0 && total <= INT32_MAX ? std::optional(static_cast<int>(total)) : std::nullopt;
  };
  const int tasks = text::to_integer(fields["numtasks"]).value_or(0);
  for (const auto count :
       {times(gpus_in_gres(fields["jobgres"]), 1), times(gpus_in_gres(fields["tresperjob"]), 1),
        times(gpus_in_gres(fields["trespernode"]), static_cast<int64_t>(hosts)),
        times(gpus_in_gres(fields["trespertask"]), tasks)}) {
    if (count) return count;
  }
  return std::nullopt;
}

struct NodeFlags {
  bool down = false;
  bool drained = false;
  bool in_maintenance = false;
};

// "MIXED+DRAIN", "down*" or "drng". A star marks a node that does not answer, and a dollar one in
// maintenance.
NodeFlags parse_node_state(std::string_view written) {
  const std::string state = text::lower(written);
  // One that is switched off to save power is not expected to answer.
  const bool should_answer = !text::contains(state, "power");
  NodeFlags flags;
  for (std::string_view flag : text::split(state, "+")) {
    const std::string_view word =
        text::take_while(flag, [](char c) { return text::is_letter(c) || c == '_'; });
    flags.down |=
        word == "down" || (should_answer && (word == "not_responding" || flag.starts_with('*')));
    flags.drained |= word.starts_with("drain") || word == "drng" || word.starts_with("fail") ||
                     word.starts_with("inval");
    flags.in_maintenance |= word.starts_with("maint") || flag.starts_with('$');
  }
  return flags;
}

}  // namespace

void SlurmRecords::warn(int64_t line, const std::string& message) {
  if (line > 0) {
    context_.warn(line, message);
  } else if (std::cmp_less(warnings_++, ReadContext::kMaxWarnings)) {
    context_.warn(message);
  }
}

std::vector<std::string> SlurmRecords::hosts_in(std::string_view list, int64_t line) {
  std::vector<std::string> hosts;
  // A waiting job has its reason in place of its hosts.
  if (is_slurm_blank(list) || list.starts_with('(')) return hosts;
  try {
    hosts = expand_host_list(text::printable(list));
  } catch (const InputError& error) {
    warn(line, error.what());
  }
  host_mentions_ += hosts.size();
  for (const std::string& host : hosts) hosts_.insert(text::host_key(host));
  if (host_mentions_ > kMaxHostMentions || hosts_.size() > kMaxDistinctHosts) {
    throw InputError(fmt::format(
        "the host lists name over {} hosts, or {} with repeats, so the rest is not read",
        kMaxDistinctHosts, kMaxHostMentions));
  }
  context_.counts().hosts = hosts_.size();
  return hosts;
}

std::optional<Time> SlurmRecords::time_in(std::string_view value, int64_t line) {
  if (is_slurm_blank(value) || value == "0") return std::nullopt;
  const auto time =
      text::all_digits(value) ? text::to_number(value) : parse_timestamp(value, context_.zone());
  if (!time) {
    warn(line,
         fmt::format("the time '{}' is not in the form 2026-07-30T23:24:42", text::excerpt(value)));
  }
  return time;
}

void SlurmRecords::count_job(std::string_view id) {
  jobs_.emplace(id);
  context_.counts().jobs = jobs_.size();
}

// Each GRES follows the Nodes that it is about.
void SlurmRecords::read_gpus(const text::NamedFields& fields, JobRecord& job, int64_t line) {
  std::string_view list;
  for (const auto& [name, value] : fields.all()) {
    if (name == "nodes") list = value;
    if (name != "gres" && name != "gresidx") continue;
    const std::vector<int> indices = gpu_indices_in_gres(value);
    if (indices.empty()) continue;
    const std::vector<std::string> hosts = hosts_in(list, line);
    host_mentions_ += hosts.size() * (indices.size() / 8);
    if (host_mentions_ > kMaxHostMentions) break;
    for (const std::string& host : hosts) job.gpu_indices[host] = indices;
  }
  job.gpu_count = gpus_in_tres(fields.any({"alloctres", "tresalloc", "tres"}));
  if (!job.gpu_count && !job.gpu_indices.empty()) {
    size_t count = 0;
    for (const auto& [host, indices] : job.gpu_indices) count += indices.size();
    job.gpu_count = static_cast<int>(count);
  }
  if (!job.gpu_count) job.gpu_count = requested_gpus(fields, job.hosts.size());
}

void SlurmRecords::add_job(const text::NamedFields& fields, int64_t line) {
  const std::string_view raw_id = fields["jobid"];
  if (raw_id.empty() || !text::is_digit(raw_id.front())) {
    warn(line, fmt::format("'{}' is not a job id", text::excerpt(raw_id)));
    return;
  }
  const std::string_view state = fields.any({"jobstate", "state", "st"});
  JobRecord job{.id = public_job_id(fields),
                .name = known_text(fields.any({"jobname", "name"})),
                .user = known_text(text::before(fields.any({"user", "userid"}), "(")),
                .account = known_text(fields["account"]),
                .partition = known_text(fields["partition"]),
                .state = parse_slurm_state(state),
                .state_text = text::printable(state),
                .submit = time_in(fields["submittime"], line),
                .hosts = hosts_in(fields.any({"nodelist", "nodelistreason"}), line)};
  if (job.id != raw_id) job.aliases.push_back(text::printable(raw_id));
  if (job.state == JobState::kUnknown && !state.empty()) {
    warn(line, fmt::format("'{}' is not a job state", text::excerpt(state)));
  }
  // Times that have not come yet are only plans.
  if (job.state != JobState::kPending) {
    job.start = time_in(fields["starttime"], line);
    if (job.state != JobState::kRunning) job.end = time_in(fields["endtime"], line);
    const std::string_view end = fields["endtime"];
    if (job.state >= JobState::kCompleted && !job.end && !is_slurm_blank(end) && end != "0") {
      warn(line, fmt::format("job {} is dropped, since its end is not known", job.id));
      return;
    }
    read_gpus(fields, job, line);
  }
  count_job(job.id);
  context_.sink().add(job);
}

void SlurmRecords::add_nodes(const text::NamedFields& fields, int64_t line) {
  // scontrol ends a reason with "[root@2026-07-30T23:24:42]".
  std::string_view reason = fields["reason"];
  std::string_view since = fields["timestamp"];
  if (const size_t at = reason.rfind('@'); reason.ends_with(']') && at != reason.npos) {
    since = reason.substr(at + 1, reason.size() - at - 2);
    reason = text::trim(reason.substr(0, reason.rfind('[')));
  }
  NodeRecord node{.reason = known_text(reason),
                  .since = time_in(since, line),
                  .gpus_installed = gpus_in_gres(fields["gres"])};
  const NodeFlags flags = parse_node_state(fields["state"]);
  // `sinfo -R` lists only nodes that are out of service.
  const bool drained =
      flags.drained || flags.in_maintenance || (fields["state"].empty() && !node.reason.empty());
  if (drained) node.state = NodeRecord::State::kDrained;
  if (flags.down) node.state = NodeRecord::State::kDown;
  if (flags.in_maintenance && node.reason.empty()) node.reason = "maintenance";
  for (const std::string_view name : {"nodeaddr", "nodehostname"}) {
    if (!is_slurm_blank(fields[name])) node.aliases.emplace_back(fields[name]);
  }
  for (std::string& host : hosts_in(fields.any({"nodename", "nodelist", "hostnames"}), line)) {
    if (nodes_.insert(host).second && node.gpus_installed) {
      context_.counts().gpus = context_.counts().gpus.value_or(0) + *node.gpus_installed;
    }
    node.host = std::move(host);
    context_.sink().add(ClusterFact{node});
    // It is dead, but somebody has taken it out of service already.
    if (drained && flags.down) {
      context_.sink().add(ClusterFact{NodeRecord{.host = node.host,
                                                 .state = NodeRecord::State::kDrained,
                                                 .reason = node.reason,
                                                 .since = node.since}});
    }
  }
}

}  // namespace yg
