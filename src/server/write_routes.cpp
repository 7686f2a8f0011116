#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "answers/nameless_watch.h"
#include "model/error.h"
#include "report/json.h"
#include "report/json_values.h"
#include "server/job_output_sink.h"
#include "server/remote_write.h"
#include "server/routes.h"
#include "sources/unpack.h"

namespace yg {
namespace {

std::string plain_header(const HttpRequest& request, std::string_view name) {
  std::string value(request.header(name));
  std::erase_if(value, [](char c) { return c == ' ' || c == '"'; });
  for (char& c : value) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return value;
}

WriteVersion version_of(const HttpRequest& request) {
  // VictoriaMetrics' agent tries Zstandard first, and falls back on a 415.
  const std::string encoding = plain_header(request, "content-encoding");
  if (!encoding.empty() && encoding != "snappy")
    throw HttpError(415, "the Content-Encoding must be snappy");
  const std::string type = plain_header(request, "content-type");
  if (type.empty() || type == "application/x-protobuf" ||
      type == "application/x-protobuf;proto=prometheus.writerequest")
    return WriteVersion::k1;
  if (type == "application/x-protobuf;proto=io.prometheus.write.v2.request")
    return WriteVersion::k2;
  throw HttpError(415,
                  "the Content-Type must be application/x-protobuf, with "
                  ";proto=io.prometheus.write.v2.Request for version 2.0");
}

HttpResponse remote_write(Service& service, const HttpRequest& request) {
  const WriteVersion version = version_of(request);
  const WriteMessage message =
      decompress_write(request.body, service.config.limits.decompressed_write_bytes);
  WriteCounts counts;
  std::vector<std::string> refusals = service.write(
      {}, [&](Sink& sink) { counts = read_write_request(message.text(), version, sink); });
  if (counts.invalid_series > 0)
    refusals.push_back(
        fmt::format("left out {} series with no name or with wrong labels", counts.invalid_series));
  const std::string problem = fmt::format("{}", fmt::join(refusals, "; "));
  service.report("remote write", problem);
  if (!problem.empty()) throw HttpError(400, problem + ". The rest is stored.");
  return {.status = 204,
          .headers = {
              {"X-Prometheus-Remote-Write-Samples-Written", std::to_string(counts.samples)},
              {"X-Prometheus-Remote-Write-Histograms-Written", std::to_string(counts.histograms)},
              {"X-Prometheus-Remote-Write-Exemplars-Written", std::to_string(counts.exemplars)}}};
}

std::optional<Time> time_parameter(const HttpRequest& request, const std::string& name,
                                   const TimeZone& zone, Time now) {
  const std::optional<std::string> text = request.parameter(name);
  if (!text) return std::nullopt;
  try {
    return *text == "now" ? now : Moment::parse(*text, zone).resolve(now);
  } catch (const InputError&) {
    throw InputError(fmt::format("{}: '{}' is not RFC 3339, Unix seconds or 'now'", name, *text));
  }
}

HttpResponse import_file(Service& service, const HttpRequest& request) {
  const Time now = service.store.clock();
  const TimeZone zone = service.style_of(request).zone;
  const StoredFile file{request.parameter("name").value_or("body"),
                        time_parameter(request, "modified", zone, now).value_or(now)};
  const Delivery delivery{request.parameter("source").value_or(""),
                          request.parameter("job").value_or(""),
                          time_parameter(request, "time", zone, now)};
  const std::optional<std::string> only = request.parameter("only");
  if (only && *only != "job-output") throw InputError("only: the one value is 'job-output'");
  std::vector<FileReport> files;
  const auto read = [&](Sink& sink) {
    StoredBytes stream(request.body);
    NamelessWatch watch(sink);
    JobOutputSink filter(watch);
    files = unpack_and_read(stream, file, zone, only ? static_cast<Sink&>(filter) : watch);
    if (delivery.job.empty()) watch.warn_in(files);
    if (only && !filter.passed_any()) throw InputError("nothing in it is a job's own output");
    // Thrown here, so that what cannot be read does not end what its source said before.
    if (std::ranges::count(files, kUnknownFormat, &FileReport::format) < std::ssize(files)) return;
    const bool said = !files.empty() && !files.front().warnings.empty();
    throw InputError(said ? files.front().warnings.front() : "nothing in it was recognised");
  };
  std::vector<std::string> refusals;
  std::string problem;
  try {
    refusals = service.write(delivery, read);
    if (refusals.empty()) return json_response(to_json(files));
    problem = fmt::format("{}. The rest is stored.", fmt::join(refusals, "; "));
  } catch (const InputError& error) {
    problem = error.what();
  }
  auto json = json_values::Json::parse(to_json(files));
  json["error"] = file.path + ": " + problem;
  json["left_out"] = refusals;
  return json_response(json_values::document(json), 422);
}

}  // namespace

void add_write_routes(Service& service, Router& router) {
  const RequestLimits& limits = service.config.limits;
  router.add({"POST", "/api/v1/write", Need::kWrite,
              [&](auto& request, auto&) { return remote_write(service, request); },
              limits.write_bytes});
  router.add({"POST", "/api/v1/import", Need::kWrite,
              [&](auto& request, auto&) { return import_file(service, request); },
              limits.import_bytes});
}

}  // namespace yg
