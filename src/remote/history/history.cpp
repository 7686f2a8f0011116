#include "remote/history/history.h"

#include <fmt/core.h>

#include <limits>

#include "remote/history/history_period.h"
#include "remote/history/history_plan.h"
#include "remote/history/sample_reader.h"

namespace yg::remote {
namespace {

// At 16 bytes each.
constexpr uint64_t kMostSamplesOfQuestion = 100'000'000;

HistoryResult read_for_question(const HistoryRequest& request, const Catalog& catalog,
                                const Observed& known, const ReplyHandler& handle) {
  QueryApi api(request.server);
  const HistoryPeriod period =
      find_period(api, Collector(catalog, known).finish(request.job), request);
  std::vector<Selection> plan = request.job.empty()
                                    ? plan_for_cluster(api, catalog, period.to_read)
                                    : plan_for_job(api, catalog, known, request, period.to_read);
  bool any = false;
  const Time from = read_samples(api, std::move(plan), period.to_read, kMostSamplesOfQuestion,
                                 [&](const SampleReply& reply) {
                                   any = true;
                                   handle(reply);
                                 });
  if (from > period.to_read.from) {
    request.warn(fmt::format(
        "only the last {} are read, since a question takes {} million samples at most; --at "
        "reaches earlier ones",
        describe_duration(period.to_read.to - from), kMostSamplesOfQuestion / 1'000'000));
  }
  if (!any) {
    request.warn(fmt::format(
        "{} has samples of that time, but none of the job's hosts; if it knows them by other "
        "names or by address, give an inventory with --from",
        api.name()));
  }
  return {period.at, api.gaps()};
}

}  // namespace

HistoryResult add_history(const HistoryRequest& request, const Catalog& catalog,
                          Collector& collector) {
  return read_for_question(request, catalog, collector.observed(),
                           [&](const SampleReply& reply) { reply.tell(collector); });
}

HistoryResult save_history(const HistoryRequest& request, const Catalog& catalog,
                           const Observed& known, const SaveReply& save) {
  return read_for_question(request, catalog, known,
                           [&](const SampleReply& reply) { save(reply.text()); });
}

HistoryResult read_whole_window(const HistoryRequest& request, const Catalog& catalog,
                                const ReplyHandler& handle) {
  QueryApi api(request.server);
  const HistoryPeriod period = find_period(api, Snapshot(catalog), request);
  const Time end = period.at.value_or(period.newest);
  const Interval window{end - request.window.value_or(0), end};
  read_samples(api, plan_for_cluster(api, catalog, window), window,
               std::numeric_limits<uint64_t>::max(), handle);
  return {period.at, api.gaps()};
}

}  // namespace yg::remote
