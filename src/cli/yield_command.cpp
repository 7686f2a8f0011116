#include <algorithm>

#include "answers/period_options.h"
#include "answers/settlement.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input.h"
#include "cli/question.h"
#include "cli/server_link.h"
#include "cli/settings_files.h"
#include "ledger/pages.h"
#include "ledger/statement/statement.h"
#include "report/yield_report.h"

namespace yg {
namespace {

ledger::YieldQuestion yield_question_of(const YieldRequest& request) {
  ledger::YieldQuestion question{.job = request.job, .by = ledger::parse_grouping(request.by)};
  for (const auto& [name, value] : request.terms) {
    std::string option = "--" + name;
    std::ranges::replace(option, '_', '-');
    question.terms.set(name, value, option);
  }
  if (request.window) question.window = parse_window(*request.window);
  return question;
}

YieldStatement yield_of_files(const YieldRequest& request, ledger::YieldQuestion asked) {
  const Question question(request, request.job);
  const Snapshot& snapshot = question.snapshot();
  if (const Job* job = snapshot.find_job(request.job)) {
    if (const auto mismatch = find_clock_mismatch(snapshot, *job, question.period().zone))
      console::warn(mismatch->message);
  }
  asked.at = question.period().at;
  return ledger::draw_up(ledger::book_of(snapshot), *snapshot.catalog, asked);
}

YieldStatement yield_of_store(const YieldRequest& request, ledger::YieldQuestion asked) {
  const Catalog catalog = catalog_with(request.catalogs);
  const EmbeddedStore store(request.store.data, Database::Access::kRead, {.retention = 0});
  if (request.at)
    asked.at = Moment::parse(*request.at, zone_of(request.input)).resolve(store.newest());
  asked.job_within = ledger_span_of(store, request.job);
  return ledger::draw_up(open_ledger(store, catalog), catalog, asked);
}

void relay_yield(const YieldRequest& request) {
  Fetch fetch{"/api/v1/yield"};
  fetch.query = request.terms;
  fetch.query.insert(fetch.query.end(), {{"job", request.job}, {"by", request.by}});
  if (request.csv) fetch.query.emplace_back("format", "csv");
  relay_answer(request, std::move(fetch));
}

}  // namespace

void run_command(const YieldRequest& request) {
  const ledger::YieldQuestion asked = yield_question_of(request);
  if (!request.store.server.empty()) return relay_yield(request);
  const YieldStatement statement =
      request.store.data.empty() ? yield_of_files(request, asked) : yield_of_store(request, asked);
  if (request.json || request.csv) {
    console::print(request.json ? to_json(statement) : to_csv(statement));
  } else {
    console::print(to_text(statement, console::output_style(zone_of(request.input))));
  }
}

}  // namespace yg
