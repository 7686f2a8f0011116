#include <algorithm>
#include <charconv>

#include "model/error.h"
#include "report/json_values.h"
#include "server/routes.h"
#include "watch/incident_json.h"
#include "watch/incident_table.h"

namespace yg {
namespace {

constexpr size_t kMostIncidentsListed = 1000;

// Later figures stay, since only the last are kept.
void rewind(Incident& incident, Time at) {
  if (incident.closed > at) incident.closed.reset();
}

HttpResponse list_incidents(Service& service, const HttpRequest& request) {
  const Ask ask = service.ask_of(request);
  const std::string state = request.parameter("state").value_or("");
  if (!state.empty() && state != "open" && state != "closed")
    throw InputError("state: '" + state + "' is neither open nor closed");
  const std::optional<Time> newest = service.store.newest();
  const Time at = ask.at ? ask.at->resolve(newest) : kForever;
  const Interval during{ask.window ? (ask.at ? at : newest.value_or(0)) - *ask.window : -kForever,
                        at};

  Database database = service.store.reader();
  StoredIncidents stored =
      read_incidents(database, state == "open" ? Interval{at, at} : during, kMostIncidentsListed);
  std::vector<Incident>& incidents = stored.incidents;
  for (const auto live = service.unsaved_incidents(); const auto& latest : *live) {
    const Incident& incident = *latest;
    std::erase_if(incidents, [&](const Incident& known) { return known.id == incident.id; });
    if (incident.opened <= during.to && incident.closed.value_or(kForever) >= during.from)
      incidents.push_back(incident);
  }
  for (Incident& incident : incidents) rewind(incident, at);
  std::ranges::sort(incidents, std::greater(), [](const Incident& incident) {
    return std::tuple(!incident.closed, incident.gpu_hours_per_hour().value_or(0), incident.id);
  });
  const std::optional<std::string> job = request.parameter("job");
  json_values::Json list = json_values::Json::array();
  for (const Incident& incident : incidents) {
    if (!state.empty() && incident.closed.has_value() != (state == "closed")) continue;
    if (!job || std::ranges::count(incident.victims, *job, &Victim::job) > 0)
      list.push_back(json_of(incident, false));
  }
  return json_response(json_values::document({{"incidents", list}, {"warnings", stored.damage}}));
}

HttpResponse show_incident(Service& service, const std::string& text) {
  int64_t id = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, id).ptr != end) id = 0;
  const auto live = service.unsaved_incidents();
  const auto found = std::ranges::find(*live, id, [](const auto& one) { return one->id; });
  Database database = service.store.reader();
  const std::optional<Incident> incident =
      found != live->end() ? **found : read_incident(database, id);
  if (!incident) throw HttpError(404, "there is no incident " + text);
  return json_response(json_values::document(json_of(*incident, true)));
}

}  // namespace

void add_incident_routes(Service& service, Router& router) {
  router.add({"GET", "/api/v1/incidents", Need::kRead,
              [&](auto& request, auto&) { return list_incidents(service, request); }});
  router.add({"GET", "/api/v1/incidents/{id}", Need::kRead,
              [&](auto&, auto& id) { return show_incident(service, id); }});
}

}  // namespace yg
