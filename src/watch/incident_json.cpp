#include "watch/incident_json.h"

#include <cmath>
#include <limits>
#include <type_traits>

#include "report/json_values.h"
#include "report/words.h"
#include "store/store_error.h"

namespace yg {
namespace {

using namespace json_values;

Json json_of_victim(const Victim& victim, bool evidence) {
  Json json = {{"job", victim.job},
               {"name", text_or_null(victim.name)},
               {"user", text_or_null(victim.user)},
               {"verdict", name_of(victim.verdict)},
               {"summary", victim.summary},
               {"onset", unix_seconds(victim.onset)},
               {"seen", unix_seconds(victim.seen)},
               {"outcome", text_or_null(victim.outcome)},
               {"gpus", measurement(victim.gpus)},
               {"throughput_loss", measurement(victim.throughput_loss)},
               {"lost_gpu_hours", measurement(victim.lost_gpu_hours)}};
  if (evidence)
    json["diagnosis"] = victim.diagnosis.empty() ? Json() : Json::parse(victim.diagnosis);
  return json;
}

Json json_of_blame(const Blame& blame) {
  if (blame.entity.empty()) return nullptr;
  return {{"entity", blame.entity},
          {"kind", blame.kind},
          {"summary", blame.summary},
          {"host", text_or_null(blame.host)},
          {"action",
           {{"drain", blame.action.drain},
            {"advice", blame.action.advice},
            {"confirm_with", blame.action.confirm_with},
            {"drain_with", blame.drain_command}}}};
}

template <typename Value>
Value value_at(const Json& json, const char* key) {
  if constexpr (std::is_integral_v<Value>) {
    // The library would cast it, whatever its size.
    if (std::abs(json.at(key).get<double>()) >= std::ldexp(1, std::numeric_limits<Value>::digits))
      throw StoreError(std::string(key) + " is out of range");
  }
  return json.at(key).get<Value>();
}

template <typename Value>
std::optional<Value> optional_at(const Json& json, const char* key) {
  return json.at(key).is_null() ? std::nullopt : std::optional(value_at<Value>(json, key));
}

std::string text_at(const Json& json, const char* key) {
  return optional_at<std::string>(json, key).value_or("");
}

Victim victim_from(const Json& json) {
  Victim victim{text_at(json, "job"), text_at(json, "name"), text_at(json, "user")};
  for (const Verdict verdict : {Verdict::kFailed, Verdict::kHung}) {
    if (text_at(json, "verdict") == name_of(verdict)) victim.verdict = verdict;
  }
  victim.summary = text_at(json, "summary");
  victim.onset = optional_at<double>(json, "onset");
  victim.gpus = optional_at<int>(json, "gpus");
  victim.throughput_loss = optional_at<double>(json, "throughput_loss");
  victim.lost_gpu_hours = optional_at<double>(json, "lost_gpu_hours");
  victim.seen = json.at("seen").get<double>();
  victim.outcome = text_at(json, "outcome");
  if (!json.at("diagnosis").is_null()) victim.diagnosis = json.at("diagnosis").dump();
  return victim;
}

Blame blame_from(const Json& incident) {
  const Json& cause = incident.at("cause");
  if (cause.is_null()) return {};
  const Json& action = cause.at("action");
  return {
      text_at(cause, "entity"),
      text_at(cause, "kind"),
      text_at(cause, "summary"),
      text_at(cause, "host"),
      {action.at("drain").get<bool>(), text_at(action, "advice"), text_at(action, "confirm_with")},
      text_at(action, "drain_with"),
      text_at(incident, "owner") == "job-owner",
      incident.at("same").get<std::vector<std::string>>(),
      incident.at("above").get<std::vector<std::string>>()};
}

}  // namespace

nlohmann::ordered_json json_of(const Incident& incident, bool evidence) {
  Json jobs = Json::array();
  for (const Victim& victim : incident.victims) jobs.push_back(json_of_victim(victim, evidence));
  return {{"id", incident.id},
          {"state", incident.closed ? "closed" : "open"},
          {"title", incident.title()},
          {"verdict", name_of(incident.worst().verdict)},
          {"severity", incident.severity()},
          {"owner", incident.owner()},
          {"onset", unix_seconds(incident.onset())},
          {"opened", unix_seconds(incident.opened)},
          {"updated", unix_seconds(incident.updated)},
          {"closed", unix_seconds(incident.closed)},
          {"lost_gpu_hours", measurement(incident.lost_gpu_hours())},
          {"lost_gpu_hours_per_hour", measurement(incident.gpu_hours_per_hour())},
          {"cause", json_of_blame(incident.blame)},
          {"jobs", jobs},
          {"firing", incident.firing},
          {"quiet_because", text_or_null(incident.quiet)},
          {"labels", incident.labels}};
}

std::string stored_text_of(const Incident& incident) {
  Json json = json_of(incident, true);
  json["same"] = incident.blame.same;
  json["above"] = incident.blame.above;
  json["from_old_data"] = incident.from_old_data;
  json["reopened"] = incident.reopened;
  // Unrounded, since a round may add less than the rounding would take.
  for (size_t place = 0; const Victim& victim : incident.victims) {
    Json& job = json["jobs"][place++];
    job["seen"] = victim.seen;
    if (victim.lost_gpu_hours) job["lost_gpu_hours"] = *victim.lost_gpu_hours;
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Incident incident_from(std::string_view stored_text) {
  try {
    const Json json = Json::parse(stored_text);
    Incident incident{value_at<int64_t>(json, "id"), json.at("opened").get<double>(),
                      json.at("updated").get<double>(), optional_at<double>(json, "closed"),
                      blame_from(json)};
    for (const Json& job : json.at("jobs")) incident.victims.push_back(victim_from(job));
    if (incident.victims.empty()) throw StoreError("it has no job");
    incident.quiet = text_at(json, "quiet_because");
    // The first release stored only the sentence.
    incident.from_old_data =
        json.value("from_old_data", incident.quiet == "its data was over an hour old when it came");
    incident.reopened = json.value("reopened", false);
    incident.labels = json.at("labels").get<AlertLabels>();
    incident.firing = json.at("firing").get<bool>();
    return incident;
  } catch (const Json::exception& error) {
    throw StoreError(error.what());
  }
}

}  // namespace yg
