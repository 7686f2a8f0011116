#include "report/json.h"

#include <cmath>

#include "report/json_values.h"
#include "report/words.h"

namespace yg {
namespace {

using namespace json_values;

Json json_of(const Evidence& item) {
  return {{"entity", item.entity},
          {"signal", item.signal},
          {"observed", measurement(item.observed)},
          {"expected", measurement(item.expected)},
          {"unit", item.unit},
          {"since", unix_seconds(item.since)},
          {"detail", text_or_null(item.detail)}};
}

Json json_of(const Observation& item) {
  return {{"entity", item.entity},
          {"kind", item.kind},
          {"summary", item.summary},
          {"reason", item.reason}};
}

Json json_of(const BlindSpot& item) {
  return {{"kind", item.kind}, {"summary", item.summary}, {"remedy", item.remedy}};
}

Json json_of(const FileReport& file) {
  Json counts = Json::object();
  for (const auto& [name, count] : file.counts.known()) counts[std::string(name)] = count;
  Json json = {{"path", file.path},
               {"format", file.format},
               {"counts", counts},
               {"warnings", file.warnings}};
  for (const auto& [name, value] : file.details) json["details"][name] = value;
  return json;
}

Json json_of(const Coverage::Check& check) {
  return {{"name", check.name},     {"layer", check.layer}, {"hides", check.hides},
          {"remedy", check.remedy}, {"seen", check.seen},   {"missing", check.missing}};
}

Json json_of(const Coverage::Host& host) {
  return {{"entity", host.entity}, {"seen", host.seen}, {"missing", host.missing}};
}

Json json_of(const Cause& cause);
Json json_of(const Diagnosis& job);

Json json_list(const auto& items) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(json_of(item));
  return list;
}

Json json_of(const Cause& cause) {
  return {{"entity", cause.entity},
          {"kind", cause.kind},
          {"confidence", measurement(std::round(cause.confidence * 100) / 100)},
          {"summary", cause.summary},
          {"path", cause.path},
          {"evidence", json_list(cause.evidence)},
          {"action",
           {{"drain", cause.action.drain},
            {"advice", cause.action.advice},
            {"confirm_with", cause.action.confirm_with}}}};
}

Json json_of(const Diagnosis& job) {
  Json period;
  if (job.period) {
    period = {{"from", unix_seconds(job.period->from)}, {"to", unix_seconds(job.period->to)}};
  }
  return {{"job", job.job},
          {"name", text_or_null(job.name)},
          {"user", text_or_null(job.user)},
          {"verdict", name_of(job.verdict)},
          {"summary", job.summary},
          {"basis", text_or_null(name_of(job.basis))},
          {"period", period},
          {"onset", unix_seconds(job.onset)},
          {"until", unix_seconds(job.until)},
          {"phase", job.phase ? Json(name_of(*job.phase)) : Json()},
          {"gpus", job.gpus ? Json(*job.gpus) : Json()},
          {"throughput_loss", measurement(job.throughput_loss)},
          {"lost_gpu_hours", measurement(job.lost_gpu_hours)},
          {"causes", json_list(job.causes)},
          {"observations", json_list(job.observations)},
          {"blind_spots", json_list(job.blind_spots)},
          {"warnings", job.warnings}};
}

}  // namespace

std::string to_json(const Diagnosis& diagnosis) { return document(json_of(diagnosis)); }

std::string to_json(const ClusterDiagnosis& cluster) {
  return document({{"jobs", json_list(cluster.jobs)},
                   {"unhealthy", json_list(cluster.unhealthy)},
                   {"components_seen", cluster.components_seen}});
}

std::string to_json(const Coverage& coverage) {
  return document({{"checks", json_list(coverage.checks)},
                   {"hosts", json_list(coverage.hosts)},
                   {"lost", coverage.lost},
                   {"unjoined", coverage.unjoined}});
}

std::string to_json(std::span<const FileReport> files) {
  return document(Json::object({{"files", json_list(files)}}));
}

}  // namespace yg
