#include "remote/scrape/discovery.h"

#include <fmt/core.h>
#include <glob.h>

#include <filesystem>
#include <fstream>
#include <utility>

#include "model/error.h"
#include "remote/polling.h"

namespace yg::remote {
namespace {

std::vector<std::string> paths_matching(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

std::string text_of_target_file(const std::string& path) {
  constexpr size_t kLargestFile = size_t{16} << 20;
  const auto size = std::filesystem::file_size(path);
  if (size > kLargestFile) throw InputError("a file of targets may have 16 MiB at most");
  std::string content(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(content.data(), std::ssize(content)))
    throw InputError("it cannot be read");
  return content;
}

}  // namespace

void TargetDiscovery::read_files(const std::stop_token& stop) {
  std::set<std::string> present;
  for (const std::string& pattern : config_.files) {
    attempt(intake_, "targets " + pattern, stop, [&] {
      const std::vector<std::string> paths = paths_matching(pattern);
      std::string problem = paths.empty() ? "there is no such file" : "";
      for (const std::string& path : paths) {
        present.insert(path);
        try {
          read_file(path);
        } catch (const std::runtime_error& error) {
          problem = fmt::format("{}: {}", path, error.what());
        }
      }
      if (!problem.empty()) throw InputError(problem);
    });
  }
  if (std::erase_if(files_, [&](const auto& file) { return !present.contains(file.first); }) > 0)
    changed_ = true;
}

void TargetDiscovery::read_file(const std::string& path) {
  std::string text = text_of_target_file(path);
  File& file = files_[path];
  if (text == file.text) return;
  file.targets = parse_target_file(config_, text);
  file.text = std::move(text);
  changed_ = true;
}

void TargetDiscovery::list_scheduler_targets() {
  SchedulerHosts::AddressesByName hosts = hosts_.all();
  if (hosts == scheduler_hosts_) return;
  scheduler_hosts_ = std::move(hosts);
  scheduler_targets_.clear();
  scheduler_problem_.clear();
  changed_ = true;
  for (const auto& [name, address] : scheduler_hosts_) {
    try {
      for (const int number : config_.scheduler_ports) {
        const std::string port = std::to_string(number);
        scheduler_targets_.push_back(make_target(config_, host_and_port(address, port),
                                                 {{"instance", host_and_port(name, port)}}));
      }
    } catch (const InputError& error) {
      scheduler_problem_ = error.what();
    }
  }
}

std::optional<std::set<Target>> TargetDiscovery::look(const std::stop_token& stop) {
  read_files(stop);
  if (!config_.scheduler_ports.empty()) {
    attempt(intake_, "targets of the scheduler", stop, [&] {
      list_scheduler_targets();
      if (!scheduler_problem_.empty()) throw InputError(scheduler_problem_);
    });
  }
  if (!std::exchange(changed_, false)) return std::nullopt;
  std::set<Target> targets(scheduler_targets_.begin(), scheduler_targets_.end());
  for (const auto& [path, file] : files_) targets.insert(file.targets.begin(), file.targets.end());
  for (const std::string& address : config_.targets)
    targets.insert(make_target(config_, address, {}));
  return targets;
}

}  // namespace yg::remote
