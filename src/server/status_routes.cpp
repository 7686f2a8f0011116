#include "report/json_values.h"
#include "server/routes.h"
#include "store/store_error.h"

namespace yg {
namespace {

constexpr std::string_view kOpenApi =
#include "openapi.inc"
    ;

json_values::Json servers_of(const Team& team) {
  json_values::Json servers = json_values::Json::array();
  for (const Team::Member& member : team.members())
    servers.push_back({{"name", member.name},
                       {"answering", member.is_this_server},
                       {"jobs", member.jobs},
                       {"duties", member.duties}});
  return servers;
}

HttpResponse show_status(const Service& service) {
  using namespace json_values;
  Json parts = Json::array();
  for (const Health::Part& part : service.health.parts()) {
    parts.push_back({{"name", part.name},
                     {"problem", text_or_null(part.problem)},
                     {"since", unix_seconds(part.since)},
                     {"checked", unix_seconds(part.checked)}});
  }
  const StoreFigures figures = service.store.figures();
  std::optional<Interval> span;
  Json servers;
  try {
    span = service.store.span_of("");
    if (service.team) servers = servers_of(*service.team);
  } catch (const StoreError&) {
    // This is where an operator looks while the database is away, and the parts say that it is.
    if (!service.team) throw;
  }
  const auto board = service.watcher.board();
  return json_response(document({{"version", YIELDGRAPH_VERSION},
                                 {"started", unix_seconds(service.started)},
                                 {"time", unix_seconds(service.store.clock())},
                                 {"oldest", span ? unix_seconds(span->from) : Json()},
                                 {"newest", unix_seconds(service.store.newest())},
                                 {"judged", board ? unix_seconds(board->round.period.to) : Json()},
                                 {"series", figures.series},
                                 {"blocks", figures.blocks},
                                 {"block_bytes", figures.block_bytes},
                                 {"alerts_waiting", service.watcher.alerts_waiting()},
                                 {"servers", servers},
                                 {"parts", parts}}));
}

}  // namespace

void add_status_routes(Service& service, Router& router) {
  router.add(
      {"GET", "/api/v1/status", Need::kRead, [&](auto&, auto&) { return show_status(service); }});
  router.add({"GET", "/api/v1/openapi.json", Need::kNothing,
              [](auto&, auto&) { return json_response(std::string(kOpenApi)); }});
  // Nothing is answered before the store is open.
  router.add({"GET", "/-/ready", Need::kNothing, [&](auto&, auto&) {
                if (service.is_cut_off())
                  throw StoreError("this server has not reached PostgreSQL for a whole lease");
                return text_response("yieldgraph is ready.\n");
              }});
  router.add({"GET", "/-/healthy", Need::kNothing,
              [](auto&, auto&) { return text_response("yieldgraph is healthy.\n"); }});
}

}  // namespace yg
