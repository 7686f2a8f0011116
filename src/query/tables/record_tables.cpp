#include <set>

#include "query/engine/list_table.h"
#include "query/graph_rows.h"
#include "query/tables/tables.h"
#include "report/words.h"

namespace yg::query {
namespace {

Cell count_or_null(std::optional<int> count) { return count ? Cell(int64_t{*count}) : Cell(); }

Row job_row(const Dataset& dataset, const Job& job) {
  const Attempt* last = &job.attempts.front();
  int64_t attempts = 0;
  for (const Attempt& attempt : job.attempts) {
    if (attempt.period.from > dataset.now || attempt.state == JobState::kPending) continue;
    last = &attempt;
    ++attempts;
  }
  if (!last->scheduled) {
    std::set<int> launches;
    for (const auto& [source, run] : job.steps.runs()) {
      if (source.attempt >= 0 && period_of(run).from <= dataset.now)
        launches.insert(source.attempt);
    }
    attempts = std::max(attempts, std::ssize(launches));
  }
  // Asked about the past, a job that ended later was still running.
  const bool ended_later = std::isfinite(last->period.to) && last->period.to > dataset.now;
  const JobState state = ended_later ? JobState::kRunning : last->state;
  const int ranks = job.steps.world_size();
  return {job.id,
          dataset.graph[job.entity].id,
          text_or_null(job.name),
          text_or_null(job.user),
          text_or_null(job.account),
          text_or_null(state == JobState::kUnknown ? "" : name_of(state)),
          number_or_null(job.period().from),
          ended_later ? Cell() : number_or_null(last->period.to),
          count_or_null(last->gpus || ranks == 0 ? last->gpus : ranks),
          attempts};
}

}  // namespace

Table entities_table(Context& context) {
  const Dataset& dataset = context.dataset;
  return list_table("entities", entity_columns(), dataset.graph.size(), [&dataset](const Row&) {
    return list_of(list_entities(dataset),
                   [&dataset](EntityRef one) { return entity_row(dataset, one); });
  });
}

Table relations_table(Context& context) {
  const Dataset& dataset = context.dataset;
  return list_table(
      "relations", relation_columns(), 2.0 * dataset.graph.size(), [&dataset](const Row&) {
        return list_of(list_relations(dataset),
                       [&dataset](const Relation& one) { return relation_row(dataset, one); });
      });
}

Table jobs_table(Context& context) {
  using enum Column::Type;
  const Dataset& dataset = context.dataset;
  return list_table("jobs",
                    {{"job", kText, 1e-4},
                     {"entity", kText, 1e-4},
                     {"name"},
                     {"user"},
                     {"account"},
                     {"state"},
                     {"started", kReal},
                     {"ended", kReal},
                     {"gpus", kInteger},
                     {"attempts", kInteger}},
                    static_cast<double>(dataset.snapshot.jobs.size()), [&dataset](const Row&) {
                      return list_of(dataset.jobs(),
                                     [&dataset](const Job* job) { return job_row(dataset, *job); });
                    });
}

Table events_table(Context& context) {
  using enum Column::Type;
  const Dataset& dataset = context.dataset;
  const auto list = [&dataset](const Row&) {
    std::vector<const DeviceEvent*> events;
    for (const DeviceEvent& event : dataset.snapshot.events) {
      if (!event.time || dataset.during.contains(*event.time)) events.push_back(&event);
    }
    return list_of(std::move(events), [&dataset](const DeviceEvent* event) -> Row {
      return {event->entity == kNoEntity ? Cell() : dataset.graph[event->entity].id,
              event->rule->kind,
              count_or_null(event->code),
              number_or_null(event->time.value_or(kNoValue)),
              event->rule->title,
              text_or_null(event->text)};
    });
  };
  return list_table(
      "events",
      {{"entity", kText, 1e-3}, {"kind"}, {"code", kInteger}, {"time", kReal}, {"title"}, {"text"}},
      static_cast<double>(dataset.snapshot.events.size()), list);
}

}  // namespace yg::query
