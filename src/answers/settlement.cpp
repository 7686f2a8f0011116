#include "answers/settlement.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <utility>

#include "answers/kept_join.h"
#include "answers/ledger_bytes.h"
#include "answers/load.h"
#include "ledger/accounting/reservations.h"
#include "ledger/pages.h"
#include "store/fact_table.h"
#include "store/store_error.h"

namespace yg {
namespace {

using ledger::kPageContext;
using ledger::kPageSeconds;
using ledger::LedgerPage;
using ledger::start_of_page;

void add_hours(std::vector<Interval>& hours, Interval more) {
  std::erase_if(hours, [&](const Interval& known) {
    if (known.from > more.to || known.to < more.from) return false;
    more.widen_to(known);
    return true;
  });
  hours.insert(std::ranges::upper_bound(hours, more.from, {}, &Interval::from), more);
}

void remove_hours(std::vector<Interval>& hours, Interval done) {
  std::vector<Interval> left;
  for (const Interval& known : hours) {
    for (const Interval& side : {Interval{-kForever, done.from}, Interval{done.to, kForever}}) {
      if (const Interval part = known.clipped_to(side); !part.empty()) left.push_back(part);
    }
  }
  hours = std::move(left);
}

// Nothing where there is no such row, or it is damaged: either way it is worked out afresh.
template <typename Part>
std::optional<Part> first_part(Statement rows) {
  if (!rows.next()) return std::nullopt;
  try {
    return ledger_from_bytes<Part>(rows.bytes(0));
  } catch (const StoreError&) {
    return std::nullopt;
  }
}

// With the hours that writes have touched since it was saved.
LedgerState read_ledger_state(Database& database) {
  LedgerState state = first_part<LedgerState>(database.query("SELECT body FROM ledger_state"))
                          .value_or(LedgerState());
  for (Statement touched = database.query("SELECT first, last FROM touched_hours");
       touched.next();) {
    add_hours(state.unsettled, {*touched.number(0) - kPageContext,
                                *touched.number(1) + kPageSeconds + kPageContext});
  }
  return state;
}

void save_ledger_state(Database& database, const LedgerState& state) {
  database
      .query("INSERT INTO ledger_state VALUES (0, ?1) ON CONFLICT (id) DO UPDATE SET body = ?1",
             Blob{ledger_to_bytes(state)})
      .run();
}

ledger::LedgerMemory memory_after(Database& database, Time hour) {
  return first_part<ledger::LedgerMemory>(
             database.query("SELECT memory FROM ledger WHERE hour = ?", hour))
      .value_or(ledger::LedgerMemory());
}

// Rows are only ever added, so fewer of them than before means that some have expired.
int64_t count_rows(const Snapshot& snapshot, Interval hour) {
  int64_t rows = 0;
  std::vector<Sample> samples;
  const SeriesList list = snapshot.series->list();
  for (const SeriesList::Entry& entry : list.all()) {
    const Interval seen = entry.series->seen();
    if (seen.to < hour.from || seen.from >= hour.to) continue;
    if (seen.from >= hour.from && seen.to < hour.to) {
      rows += static_cast<int64_t>(entry.series->count());
      continue;
    }
    entry.series->read(hour, samples);
    rows += std::ranges::lower_bound(samples, hour.to, {}, &Sample::time) -
            std::ranges::lower_bound(samples, hour.from, {}, &Sample::time);
  }
  for (const Job& job : snapshot.jobs) {
    for (const auto& [source, run] : job.steps.runs()) {
      const auto before = [&steps = run](Time time) {
        return std::ranges::partition_point(steps, [&](auto& step) { return !(step.end >= time); });
      };
      rows += before(hour.to) - before(hour.from);
    }
  }
  return rows;
}

struct WorkedPage {
  LedgerPage page;
  // Empty where nothing is remembered.
  std::string memory;
  int64_t rows = 0;
};

// Works out unsettled hours in order, as many at a time as fit in memory.
class HourWalker {
 public:
  HourWalker(const Store& store, const Catalog& catalog, KeptJoin* kept, LedgerState state,
             Time now, Time until)
      : store_(store), catalog_(catalog), kept_(kept), state_(std::move(state)), now_(now) {
    const Time first = store.span_of("").value_or(Interval{now, now}).from;
    range_ = {start_of_page(std::max(first, now - ledger::kLongestLedger)), until};
  }

  // Nothing once all are done.
  std::optional<std::vector<WorkedPage>> next() {
    const Interval hours = next_hours();
    if (hours.empty()) return std::nullopt;
    Database database = store_.reader();
    if (hours.from != done_until_) memory_ = memory_after(database, hours.from - kPageSeconds);
    const View view = view_around(hours);
    std::vector<std::string> gaps = view.gaps;
    if (view.read_from > hours.from)
      gaps.emplace_back("an hour has more samples than can be read at once");
    if (!gaps.empty()) gap_ = gaps.front();
    std::vector<WorkedPage> pages;
    ledger::write_pages(view.snapshot, hours, now_, memory_, [&](LedgerPage page) {
      const int64_t rows = count_rows(view.snapshot, page.span());
      if (database.number("SELECT evidence FROM ledger WHERE hour = ?", page.from) > rows) {
        memory_ = memory_after(database, page.from);
        return;
      }
      if (!page.empty()) page.damage = view.damage;
      page.damage.insert(page.damage.end(), gaps.begin(), gaps.end());
      pages.push_back({std::move(page), memory_.empty() ? "" : ledger_to_bytes(memory_), rows});
    });
    state_.census.merge(ledger::take_census(view.snapshot));
    remove_hours(state_.unsettled, hours);
    done_until_ = hours.to;
    // The next hour rests on what this one remembers.
    if (ledger_to_bytes(memory_) !=
        ledger_to_bytes(memory_after(database, hours.to - kPageSeconds)))
      add_hours(state_.unsettled, {hours.to, hours.to + kPageSeconds});
    return pages;
  }

  [[nodiscard]] const LedgerState& state() const { return state_; }
  // Why some of the pages so far may lack samples. Empty where none does.
  [[nodiscard]] const std::string& gap() const { return gap_; }

 private:
  [[nodiscard]] View view_around(Interval hours) const {
    // Beyond this, what memory has before the hours must do for their context.
    constexpr uint64_t kMostBytes = uint64_t{1} << 30;
    const Interval around{hours.from - kPageContext, hours.to + kPageContext};
    if (kept_ != nullptr && kept_->covers(hours.from) &&
        store_.reach(around.to, kMostBytes) > around.from)
      return kept_->view("", {});
    return load_view(store_, catalog_, Selection{around}, {}, kept_);
  }

  [[nodiscard]] Interval next_hours() const {
    constexpr uint64_t kBatchBytes = uint64_t{16} << 20;
    constexpr double kMostHours = 512;
    for (const Interval& unsettled : state_.unsettled) {
      const Interval hours = unsettled.clipped_to(range_);
      if (hours.empty()) continue;
      double count = std::min(kMostHours, hours.length() / kPageSeconds);
      const auto end = [&] { return hours.from + count * kPageSeconds; };
      while (count > 1 &&
             store_.reach(end() + kPageContext, kBatchBytes) > hours.from - kPageContext)
        count = std::floor(count / 2);
      return {hours.from, end()};
    }
    return {0, 0};
  }

  const Store& store_;
  const Catalog& catalog_;
  KeptJoin* kept_;
  LedgerState state_;
  Time now_;
  Interval range_;
  Time done_until_ = -kForever;
  ledger::LedgerMemory memory_;
  std::string gap_;
};

void save_page(Database& database, const WorkedPage& worked, Time written) {
  const LedgerPage& page = worked.page;
  database.query("DELETE FROM ledger WHERE hour = ?", page.from).run();
  if (page.empty() && worked.memory.empty()) return;
  database
      .query("INSERT INTO ledger VALUES (?, ?, ?, ?, ?, ?)", page.from, written, worked.rows,
             Blob{page.setbacks.empty() ? "" : ledger_to_bytes(page.setbacks)}, Blob{worked.memory},
             Blob{ledger_to_bytes(page)})
      .run();
}

LedgerPage stored_page(Time hour, std::string_view bytes) {
  try {
    return ledger_from_bytes<LedgerPage>(bytes);
  } catch (const StoreError& error) {
    return {.from = hour,
            .damage = {fmt::format("the ledger's hour from {} is damaged, and left out: {}",
                                   TimeZone().format(hour, "%Y-%m-%dT%H:%MZ"), error.what())}};
  }
}

// `fresh` has the pages that take the place of stored ones.
void read_pages(const Store& store, const std::map<Time, LedgerPage>& fresh, Interval period,
                const ledger::Book::Visit& visit) {
  Database database = store.reader();
  Statement rows =
      database.query("SELECT hour, page FROM ledger WHERE hour BETWEEN ? AND ? ORDER BY hour",
                     start_of_page(period.from), period.to);
  auto next = fresh.lower_bound(start_of_page(period.from));
  for (bool stored = true; stored;) {
    stored = rows.next();
    const Time hour = stored ? *rows.number(0) : period.to;
    for (; next != fresh.end() && next->first <= hour; ++next) {
      if (!visit(next->second)) return;
    }
    if (stored && !fresh.contains(hour) && !visit(stored_page(hour, rows.bytes(1)))) return;
  }
}

}  // namespace

bool settle_ledger(Store& store, const Catalog& catalog, const std::function<bool()>& go_on,
                   KeptJoin* kept) {
  // Live data is seldom later than this, and so seldom unsettles an hour.
  constexpr double kGrace = 300;
  LedgerState state;
  // No write is under way meanwhile, so all that has touched these hours can be read.
  store.transact([&](Database& database) {
    state = read_ledger_state(database);
    if (!database.number("SELECT 1 FROM touched_hours")) return;
    save_ledger_state(database, state);
    database.execute("DELETE FROM touched_hours");
  });
  const std::optional<Time> now = store.newest();
  if (!now) return true;
  HourWalker walker(store, catalog, kept, std::move(state), *now,
                    start_of_page(*now - kPageContext - kGrace));
  while (const auto pages = walker.next()) {
    if (!walker.gap().empty()) throw StoreError("hours wait to be settled: " + walker.gap());
    store.transact([&](Database& database) {
      for (const WorkedPage& page : *pages) save_page(database, page, store.clock());
      save_ledger_state(database, walker.state());
    });
    if (!go_on()) return false;
  }
  return true;
}

ledger::Book open_ledger(const Store& store, const Catalog& catalog, KeptJoin* kept) {
  const std::optional<Time> now = store.newest();
  if (!now) return ledger::book_of(load_view(store, catalog, Selection(), {}).snapshot);
  Database database = store.reader();
  LedgerState state;
  {
    const Transaction one_moment(database);
    state = read_ledger_state(database);
  }
  HourWalker walker(store, catalog, kept, std::move(state), *now,
                    start_of_page(*now) + kPageSeconds);
  const auto fresh = std::make_shared<std::map<Time, LedgerPage>>();
  while (auto pages = walker.next()) {
    for (WorkedPage& worked : *pages) fresh->emplace(worked.page.from, std::move(worked.page));
  }

  ledger::Book book{.census = walker.state().census, .newest = *now};
  const auto add = [&](const std::vector<ledger::Setback>& setbacks) {
    book.setbacks.insert(book.setbacks.end(), setbacks.begin(), setbacks.end());
  };
  for (Statement hours = database.query("SELECT hour FROM ledger WHERE length(setbacks) > 0");
       hours.next();) {
    const Time hour = *hours.number(0);
    const auto setbacks = first_part<std::vector<ledger::Setback>>(
        database.query("SELECT setbacks FROM ledger WHERE hour = ?", hour));
    if (setbacks && !fresh->contains(hour)) add(*setbacks);
  }
  for (const auto& [hour, page] : *fresh) add(page.setbacks);
  book.read = [&store, fresh](Interval period, const ledger::Book::Visit& visit) {
    read_pages(store, *fresh, period, visit);
  };
  return book;
}

Interval ledger_span_of(const Store& store, const std::string& job) {
  const std::optional<Interval> span = job.empty() ? std::nullopt : store.span_of(job);
  if (!span) return {};
  Database database = store.reader();
  // A job that only the exporters name is known from when the server first judged it.
  const std::optional<bool> ended = allocation_has_ended(database, job);
  return ended ? Interval{span->from - kPageContext, *ended ? span->to : kForever} : Interval();
}

}  // namespace yg
