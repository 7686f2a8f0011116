#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "answers/nameless_watch.h"
#include "answers/take_in.h"
#include "cli/backfill.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input.h"
#include "cli/progress_bar.h"
#include "cli/server_link.h"
#include "cli/settings_files.h"
#include "model/error.h"
#include "model/quantity.h"
#include "report/json.h"
#include "server/config.h"
#include "sources/files.h"
#include "store/embedded_store.h"

namespace yg {
namespace {

struct Imported {
  std::vector<FileReport> files;
  // Why some data was not stored.
  std::vector<std::string> refusals;
};

// Each file is a write of its own, so that memory follows the largest, not all.
void import_each(const InputRequest& input, Imported& imported,
                 const std::function<void(const ListedFile&)>& import_one) {
  const std::vector<ListedFile> files = list_files(input.paths);
  if (files.empty()) throw InputError("there are no files to import");
  uint64_t total = 0;
  for (const ListedFile& file : files) total += file.size;
  ProgressBar bar;
  uint64_t done = 0;
  for (const ListedFile& listed : files) {
    bar.update(done, total, listed.file.path);
    if (listed.problem.empty()) {
      import_one(listed);
    } else {
      imported.files.push_back({.path = listed.file.path, .warnings = {listed.problem}});
    }
    done += listed.size;
  }
}

Imported import_to_folder(const ImportRequest& request) {
  const Catalog catalog = catalog_with(request.catalogs);
  const SourceOptions options{zone_of(request.input)};
  std::optional<EmbeddedStore> store;
  Imported imported;
  import_each(request.input, imported, [&](const ListedFile& listed) {
    if (!store)
      store.emplace(request.store.data.empty() ? ServerConfig().data : request.store.data,
                    Database::Access::kWrite);
    const auto read = [&](Sink& sink) {
      NamelessWatch watch(sink);
      std::vector<FileReport> files = read_paths({&listed.file.path, 1}, options, watch);
      if (request.job.empty()) watch.warn_in(files);
      std::ranges::move(files, std::back_inserter(imported.files));
    };
    for (const std::string& refusal : take_in(*store, catalog, {.job = request.job}, read)) {
      imported.refusals.push_back(listed.file.path + ": " + refusal);
    }
  });
  if (store) store->seal();
  return imported;
}

FileReport report_from(const nlohmann::json& json) {
  FileReport file{
      .path = json.at("path"), .format = json.at("format"), .warnings = json.at("warnings")};
  FileCounts& counts = file.counts;
  for (const auto& [name, count] : {std::pair("hosts", &counts.hosts),
                                    {"gpus", &counts.gpus},
                                    {"nics", &counts.nics},
                                    {"switches", &counts.switches},
                                    {"jobs", &counts.jobs},
                                    {"ranks", &counts.ranks},
                                    {"steps", &counts.steps},
                                    {"samples", &counts.samples},
                                    {"xids", &counts.xids}}) {
    const nlohmann::json told = json.at("counts").value(name, nlohmann::json());
    if (told.is_number_unsigned()) *count = told.get<uint64_t>();
  }
  return file;
}

Imported import_to_server(const ImportRequest& request) {
  constexpr Time kOldestDate = 1e9;
  ServerLink server(request.store);
  const std::string zone = zone_parameter(request.input);
  Imported imported;
  import_each(request.input, imported, [&](const ListedFile& listed) {
    const std::string& path = listed.file.path;
    std::string bytes;
    try {
      bytes = read_stored_bytes(path, RequestLimits().import_bytes);
    } catch (const InputError& error) {
      return imported.refusals.push_back(path + ": " + error.what());
    }
    const std::string modified = fmt::format("{:.0f}", std::max(listed.file.written, kOldestDate));
    const Fetched answer = server.send({.path = "/api/v1/import",
                                        .query = {{"name", path},
                                                  {"job", request.job},
                                                  {"timezone", zone},
                                                  {"modified", modified}},
                                        .content_type = "application/octet-stream",
                                        .body = bytes});
    if (answer.status == 413)
      return imported.refusals.push_back(path + ": " + complaint_in(answer));
    if (!answer.ok() && answer.status != 422) throw InputError(path + ": " + complaint_in(answer));
    const auto json = nlohmann::json::parse(answer.body);
    for (const auto& file : json.at("files")) imported.files.push_back(report_from(file));
    for (const auto& refusal : json.value("left_out", std::vector<std::string>()))
      imported.refusals.push_back(fmt::format("{}: {}", path, refusal));
  });
  return imported;
}

}  // namespace

void run_command(const ImportRequest& request) {
  if (!request.prometheus.url.empty()) return backfill(request);
  if (request.input.paths.empty()) throw InputError("PATH is required, or --prometheus");
  if (request.at || request.window) throw InputError("--at and --window require --prometheus");
  const Imported imported =
      request.store.server.empty() ? import_to_folder(request) : import_to_server(request);
  print_file_warnings(imported.files);
  for (const std::string& refusal : imported.refusals) console::warn(refusal);
  if (imported.refusals.empty()) require_known_format(imported.files);
  const auto unknown = std::ranges::count(imported.files, kUnknownFormat, &FileReport::format);
  console::print(
      request.json
          ? to_json(imported.files)
          : fmt::format(
                "Imported {}{}.\n",
                describe_count(static_cast<double>(std::ssize(imported.files) - unknown), "file"),
                unknown > 0 ? fmt::format(", and left {} that could not be read", unknown) : ""));
  if (!imported.refusals.empty()) throw InputError("some data was not stored, as the warnings say");
}

}  // namespace yg
