// The web page's files, and the documents that only it reads.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>

#include "model/error.h"
#include "report/json_values.h"
#include "server/routes.h"
#include "views/page.h"
#include "views/views.h"

namespace yg {
namespace {

// The data of a page that is about the whole cluster.
struct ClusterData {
  std::shared_ptr<const View> view;
  Period period;
  // Given for the present, which the watcher has read already.
  std::shared_ptr<const Board> board;
};

ClusterData cluster_data(Service& service, const HttpRequest& request) {
  Ask ask = service.ask_of(request);
  const bool present = !ask.at && !ask.window;
  ask.window = ask.window.value_or(service.config.watch.horizon);
  if (auto board = service.board_of_all(); board && present)
    return {board->view, {.window = ask.window, .zone = ask.zone}, board};
  auto view = service.view(ask);
  return {view, view->period};
}

std::string cluster_document(const ClusterData& data) {
  const Snapshot& snapshot = data.view->snapshot;
  const Time now = data.period.at.value_or(snapshot.newest_time().value_or(kForever));
  std::map<std::string_view, const Diagnosis*> judged;
  if (data.board) {
    for (const Board::Entry& job : data.board->jobs) judged[job.diagnosis.job] = &job.diagnosis;
  }
  std::vector<Diagnosis> jobs;
  for (const Job& job : snapshot.jobs) {
    const bool ran = job.period().overlaps({now - *data.period.window, now + 1}) &&
                     job.attempts.front().state != JobState::kPending;
    if (!ran || snapshot.find_job(job.id, now) != &job) continue;
    const auto known = judged.find(job.id);
    jobs.push_back(known == judged.end() ? diagnose(*data.view, job.id) : *known->second);
  }
  return views::cluster_view(snapshot, std::move(jobs), data.period);
}

// Everybody who has the first page open asks for the same document.
class ClusterCache {
 public:
  std::string document_of(const ClusterData& data) {
    if (!data.board) return cluster_document(data);
    const std::scoped_lock lock(mutex_);
    if (board_.lock() != data.board) {
      document_ = cluster_document(data);
      board_ = data.board;
    }
    return document_;
  }

 private:
  std::mutex mutex_;
  std::weak_ptr<const Board> board_;
  std::string document_;
};

std::string job_document(Service& service, const HttpRequest& request, const std::string& job) {
  const auto view = service.view(service.ask_of(request, job));
  return views::job_view(view->snapshot, diagnose_or_404(*view, job), view->period);
}

// The watcher has judged it already, and that serves if it saw the job's whole life.
HttpResponse show_job(Service& service, const HttpRequest& request, const std::string& job) {
  if (const auto board = service.watcher.board(); board && request.query.empty()) {
    const View& view = *board->view;
    const std::optional<Interval> life = service.store.span_of(job);
    for (const Board::Entry& entry : board->jobs) {
      if (entry.diagnosis.job == job && life && life->from >= board->round.period.from)
        return json_response(views::job_view(view.snapshot, entry.diagnosis, view.period));
    }
  }
  return json_response(job_document(service, request, job));
}

HttpResponse job_report(Service& service, const HttpRequest& request, const std::string& job) {
  const std::string view = job_document(service, request, job);
  return {200,
          "text/html; charset=utf-8",
          views::standalone_page({&view, 1}),
          {{"Content-Disposition", "attachment"}}};
}

// Apart from the cluster's document, which must not wait for the ledger.
HttpResponse show_yield(Service& service, const HttpRequest& request) {
  const Ask ask = service.ask_of(request);
  const auto book = service.bookkeeper.book();
  const Time end =
      std::min(book->newest, ask.at ? ask.at->resolve(service.store.newest()) : kForever);
  const double window =
      std::min(ledger::kLongestLedger, ask.window.value_or(service.config.watch.horizon));
  return json_response(views::yield_view(*book, service.config.yield, {end - window, end}));
}

HttpResponse show_component(Service& service, const HttpRequest& request) {
  const std::string id = request.parameter("id").value_or("");
  const ClusterData data = cluster_data(service, request);
  auto document = views::component_view(data.view->snapshot, id, data.period);
  if (!document) throw HttpError(404, fmt::format("nothing is known of '{}' in this period", id));
  return json_response(std::move(*document));
}

HttpResponse show_matches(Service& service, const HttpRequest& request) {
  const std::string text = request.parameter("text").value_or("");
  const bool is_job = !text.empty() && service.store.span_of(text).has_value();
  return json_response(
      views::search_view(cluster_data(service, request).view->snapshot, text, is_job));
}

HttpResponse show_site(const Service& service, const HttpRequest& request) {
  using namespace json_values;
  const Ask ask = service.ask_of(request);
  const std::optional<Time> newest = service.store.newest();
  const std::optional<Time> at = ask.at ? std::optional(ask.at->resolve(newest)) : std::nullopt;
  const auto board = service.watcher.board();
  // A round reads the data first, and opens or closes incidents afterwards.
  size_t incidents = 0;
  for (const auto known = service.watcher.incidents(); const auto& incident : *known)
    incidents += incident->closed ? 2 : 1;
  Json site;
  site["utc_offset"] = views::utc_offset(ask.zone, at.value_or(service.store.clock()));
  site["time"] = unix_seconds(service.store.clock());
  site["newest"] = unix_seconds(newest);
  site["at"] = unix_seconds(at);
  site["revision"] =
      board ? fmt::format("{} {} {}", board->round.period.to, board->seconds, incidents)
            : std::to_string(service.store.revision());
  site["horizon"] = service.config.watch.horizon;
  site["simulated"] = service.config.simulated;
  site["problems"] = Json::array();
  for (const Health::Part& part : service.health.parts()) {
    if (!part.problem.empty())
      site["problems"].push_back({{"name", part.name}, {"problem", part.problem}});
  }
  return json_response(document(site));
}

}  // namespace

void add_page_routes(Service& service, Router& router) {
  for (const views::PageFile& file : views::page_files()) {
    router.add({"GET", std::string(file.path), Need::kNothing, [file](auto&, auto&) {
                  return HttpResponse{200,
                                      std::string(file.content_type),
                                      std::string(file.content),
                                      {{"Content-Security-Policy", std::string(views::kPagePolicy)},
                                       {"Referrer-Policy", "no-referrer"}}};
                }});
  }
  const auto add = [&](const std::string& path, Need need, decltype(Route::answer) answer) {
    router.add({"GET", "/api/v1/views/" + path, need, std::move(answer)});
  };
  add("access", Need::kNothing, [&](auto&, auto&) {
    return json_response(fmt::format(R"({{"needs_token":{}}})", !service.config.tokens.empty()));
  });
  add("site", Need::kRead, [&](auto& request, auto&) { return show_site(service, request); });
  add("cluster", Need::kRead, [&, cache = std::make_shared<ClusterCache>()](auto& request, auto&) {
    return json_response(cache->document_of(cluster_data(service, request)));
  });
  add("jobs/{id}", Need::kRead,
      [&](auto& request, auto& job) { return show_job(service, request, job); });
  add("jobs/{id}/report", Need::kRead,
      [&](auto& request, auto& job) { return job_report(service, request, job); });
  add("yield", Need::kRead, [&](auto& request, auto&) { return show_yield(service, request); });
  add("component", Need::kRead,
      [&](auto& request, auto&) { return show_component(service, request); });
  add("search", Need::kRead, [&](auto& request, auto&) { return show_matches(service, request); });
}

}  // namespace yg
