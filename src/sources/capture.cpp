#include "sources/capture.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>
#include <system_error>

#include "formats/format.h"
#include "formats/host/capture_failures.h"
#include "formats/text/strings.h"
#include "model/error.h"
#include "sources/tar_writer.h"

namespace yg {
namespace {

struct Tool {
  std::string file;
  // The first that gives anything is kept.
  std::vector<std::vector<std::string>> commands;
};

// A Kubernetes job's id is <namespace>.<name>, and a Slurm step's <job>.<step>. Empty for the
// first.
std::string slurm_id_of(const std::string& job) {
  const std::string first(text::before(job, "."));
  return first == job || first.find_first_not_of("0123456789_+") == std::string::npos ? first : "";
}

std::vector<Tool> tools_for(const std::string& job, const std::string& host) {
  const std::string slurm_id = slurm_id_of(job);
  const std::string columns =
      "--format=JobID,JobIDRaw,JobName,User,Account,Partition,State,Submit,Start,End,NodeList,"
      "AllocTRES";
  std::vector<Tool> tools = {
      {"sacct.txt",
       {{"sacct", "--parsable2", "--allocations", "--duplicates", "--jobs=" + slurm_id, columns}}},
      // Its neighbours may be the cause.
      {"sacct-recent.txt",
       {{"sacct", "--parsable2", "--allocations", "--duplicates", "--allusers",
         "--starttime=now-12hours", columns}}},
      {"scontrol-job.txt", {{"scontrol", "--details", "show", "job", slurm_id}}},
      {"scontrol-nodes.txt", {{"scontrol", "show", "node"}}},
      {"ibnetdiscover.txt", {{"ibnetdiscover"}}},
      {"iblinkinfo.txt", {{"iblinkinfo"}}},
      {"ibqueryerrors.txt", {{"ibqueryerrors"}}},
      {host + "/nvidia-smi.xml", {{"nvidia-smi", "-q", "-x"}}},
      {host + "/topo.txt", {{"nvidia-smi", "topo", "-m"}}},
      {host + "/nvlink.txt", {{"nvidia-smi", "nvlink", "-e"}}},
      {host + "/rocm-smi.json", {{"rocm-smi", "--showallinfo", "--json"}}},
      {host + "/ibstat.txt", {{"ibstat"}}},
      {host + "/ibdev2netdev.txt", {{"ibdev2netdev"}}},
      {host + "/lldp.json", {{"lldpctl", "-f", "json"}}},
      {host + "/kernel.log",
       {{"journalctl", "--quiet", "--no-pager", "--output=short-iso", "--since=-2d",
         "_TRANSPORT=kernel"},
        {"dmesg", "--time-format=iso"}}},
  };
  std::error_code ignored;
  std::set<std::string> drives;
  for (const auto& entry : std::filesystem::directory_iterator("/sys/class/nvme", ignored))
    drives.insert(entry.path().filename());
  for (const std::string& drive : drives)
    tools.push_back(
        {fmt::format("{}/{}.txt", host, drive), {{"nvme", "smart-log", "/dev/" + drive}}});
  if (slurm_id.empty()) {
    std::erase_if(tools, [](const Tool& tool) {
      return tool.file.starts_with("sacct") || tool.file.starts_with("scontrol");
    });
  }
  if (const size_t dot = job.find('.'); dot != std::string::npos) {
    tools.push_back(
        {"pods.json",
         {{"kubectl", "get", "pods", "--namespace=" + job.substr(0, dot), "--output=json"}}});
    tools.push_back({"nodes.json", {{"kubectl", "get", "nodes", "--output=json"}}});
  }
  return tools;
}

std::string this_host() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  const std::string host = name.data();
  return host.empty() ? "localhost" : host.substr(0, host.find('.'));
}

// What follows `key` in each line that opens with it.
std::vector<std::string> lines_after(std::string_view scontrol, std::string_view key) {
  std::vector<std::string> found;
  for (std::string_view line : text::split(scontrol, "\n")) {
    line = text::trim(line);
    if (text::take(line, key)) found.emplace_back(line);
  }
  return found;
}

// "ada(1000". Empty unless all agree, since a job's name or comment may imitate the field.
std::string user_in(std::string_view scontrol) {
  std::set<std::string> users;
  for (const std::string& line : lines_after(scontrol, "UserId="))
    users.emplace(text::before(line, ")"));
  return users.size() == 1 ? *users.begin() : "";
}

// The end of a file that scontrol names as the job's output. A job's owner chooses that path, so
// a file that is not the job's own log must not be packed by a more powerful user: it has to be a
// plain file that belongs to the job's user.
std::string job_log_at(const std::string& path, std::string_view scontrol, size_t limit) {
  const std::string user = user_in(scontrol);
  const int file = open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  struct stat facts{};
  std::string text;
  if (file >= 0 && fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) &&
      user.ends_with(fmt::format("({}", facts.st_uid))) {
    text.resize(std::min(static_cast<size_t>(facts.st_size), limit));
    const ssize_t count = pread(file, text.data(), text.size(), facts.st_size - std::ssize(text));
    text.resize(static_cast<size_t>(std::max<ssize_t>(count, 0)));
  }
  if (file >= 0) close(file);
  return text;
}

void save_job_logs(std::string_view job, std::string_view scontrol, const CaptureOptions& options,
                   const auto& save) {
  const auto path_of = [&](std::string_view key) {
    const std::vector<std::string> paths = lines_after(scontrol, key);
    return paths.empty() ? std::string() : paths.front();
  };
  const std::string out = path_of("StdOut=");
  const std::string err = path_of("StdErr=");
  if (!save(fmt::format("slurm-{}.out", job), job_log_at(out, scontrol, options.limits.bytes))) {
    options.warn(
        "the job's log is left out: it is empty, out of reach, or not a plain file of the job's "
        "user");
  }
  if (err != out)
    save(fmt::format("slurm-{}.err", job), job_log_at(err, scontrol, options.limits.bytes));
}

}  // namespace

CaptureSummary capture(const CaptureOptions& options) {
  constexpr std::string_view kIdCharacters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-";
  const std::string& job = options.job;
  if (job.empty() || job.starts_with('-') ||
      job.find_first_not_of(kIdCharacters) != std::string::npos) {
    throw InputError(fmt::format("'{}' is not a job's id", job));
  }
  const std::string host = this_host();
  CaptureSummary summary{options.out.empty() ? fmt::format("yieldgraph-{}-{}.tar.gz", job, host)
                                             : options.out};
  TarWriter archive(summary.path);
  const auto save = [&](const std::string& name, std::string_view text) {
    if (text.empty()) return false;
    archive.add(name, text);
    summary.files.push_back(name);
    if (options.sink != nullptr) {
      MemoryStream stream(text);
      ReadContext context(name, TimeZone::local(), *options.sink);
      read_content(stream, context);
    }
    return true;
  };
  // Unix seconds mean the same in the zone where the capture is read.
  const std::vector<std::string> settings = {"SLURM_TIME_FORMAT=%s"};
  std::set<std::string> absent;
  std::string failures;
  for (const Tool& tool : tools_for(job, host)) {
    std::string failure;
    for (const auto& command : tool.commands) {
      const CommandOutput output = run_program(command, settings, options.limits);
      if (!output.installed) {
        absent.insert(command.front());
        continue;
      }
      failure = output.failure.empty()
                    ? ""
                    : fmt::format("{}: {}", fmt::join(command, " "), output.failure);
      if (!failure.empty()) options.warn(failure);
      if (!save(tool.file, output.text)) continue;
      if (tool.file == "scontrol-job.txt")
        save_job_logs(slurm_id_of(job), output.text, options, save);
      break;
    }
    if (!failure.empty()) failures += text::printable(failure) + '\n';
  }
  if (options.add_more) {
    options.add_more([&](const std::string& name, std::string_view text) {
      archive.add(name, text);
      // A folder is listed once.
      const std::string listed = name.substr(0, name.find('/') + 1);
      if (std::ranges::count(summary.files, listed) == 0) summary.files.push_back(listed);
    });
  }
  summary.tools_not_installed.assign(absent.begin(), absent.end());
  if (summary.files.empty())
    throw InputError(
        "no tool on this host gave anything to capture; run it on one of the job's hosts");
  if (!failures.empty())
    save(host + "/failures.txt", fmt::format("{}\n{}", kCaptureFailuresHeading, failures));
  archive.finish();
  return summary;
}

}  // namespace yg
