#pragma once

// Each group of routes has a file of its own. docs/openapi.json describes every route.

#include "server/router.h"
#include "server/service.h"

namespace yg {

void add_write_routes(Service& service, Router& router);
void add_diagnosis_routes(Service& service, Router& router);
void add_yield_route(Service& service, Router& router);
void add_incident_routes(Service& service, Router& router);
void add_query_routes(Service& service, Router& router);
void add_status_routes(Service& service, Router& router);
void add_page_routes(Service& service, Router& router);
void add_metrics_route(Service& service, Router& router);

// Throws HttpError for a job that the view lacks.
Diagnosis diagnose_or_404(const View& view, const std::string& job);

}  // namespace yg
