#include <algorithm>

#include "answers/job_standing.h"
#include "model/error.h"
#include "report/coverage_table.h"
#include "report/json.h"
#include "report/json_values.h"
#include "report/terminal.h"
#include "report/words.h"
#include "server/routes.h"

namespace yg {
namespace {

HttpResponse report_of(const Service& service, const HttpRequest& request, const auto& answer) {
  return wants_text(request) ? text_response(to_text(answer, service.style_of(request)))
                             : json_response(to_json(answer));
}

HttpResponse diagnose_one(Service& service, const HttpRequest& request, const std::string& job) {
  const auto view = service.view(service.ask_of(request, job));
  return report_of(service, request, diagnose_or_404(*view, job));
}

json_values::Json job_row(const Diagnosis& job, const JobStanding& standing) {
  using namespace json_values;
  const Cause* const cause = job.causes.empty() ? nullptr : &job.causes.front();
  return {{"job", job.job},
          {"name", text_or_null(job.name)},
          {"user", text_or_null(job.user)},
          {"account", text_or_null(standing.account)},
          {"state", name_of(standing.state)},
          {"start", unix_seconds(standing.period.from)},
          {"end", unix_seconds(standing.period.to)},
          {"hosts", standing.hosts},
          {"gpus", measurement(job.gpus)},
          {"verdict", name_of(job.verdict)},
          {"summary", job.summary},
          {"onset", unix_seconds(job.onset)},
          {"until", unix_seconds(job.until)},
          {"throughput_loss", measurement(job.throughput_loss)},
          {"lost_gpu_hours", measurement(job.lost_gpu_hours)},
          {"cause",
           cause == nullptr ? Json() : Json{{"entity", cause->entity}, {"kind", cause->kind}}}};
}

HttpResponse list_jobs(Service& service, const HttpRequest& request) {
  const auto view = service.view(service.ask_of(request));
  json_values::Json jobs = json_values::Json::array();
  for (const Diagnosis& job : diagnose_all(*view).jobs) {
    // A number that was used again has a diagnosis for each job, and each has its own end.
    jobs.push_back(job_row(
        job, standing_of(*view, job.job,
                         job.period ? job.period->from : view->period.at.value_or(kForever))));
  }
  return json_response(json_values::document({{"jobs", jobs}}));
}

}  // namespace

Diagnosis diagnose_or_404(const View& view, const std::string& job) {
  try {
    return diagnose(view, job);
  } catch (const InputError& error) {
    throw HttpError(404, error.what());
  }
}

void add_diagnosis_routes(Service& service, Router& router) {
  router.add({"GET", "/api/v1/jobs", Need::kRead,
              [&](auto& request, auto&) { return list_jobs(service, request); }});
  router.add({"GET", "/api/v1/jobs/{id}/diagnosis", Need::kRead,
              [&](auto& request, auto& job) { return diagnose_one(service, request, job); }});
  router.add({"GET", "/api/v1/diagnosis", Need::kRead, [&](const HttpRequest& request, auto&) {
                return report_of(service, request,
                                 diagnose_all(*service.view(service.ask_of(request))));
              }});
  router.add({"GET", "/api/v1/coverage", Need::kRead, [&](const HttpRequest& request, auto&) {
                return report_of(service, request,
                                 measure_coverage(*service.view(service.ask_of(request))));
              }});
}

}  // namespace yg
