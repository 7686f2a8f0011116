#include "ledger/pages.h"

#include <algorithm>
#include <cmath>

#include "ledger/accounting/attribution.h"
#include "ledger/accounting/reservations.h"

namespace yg::ledger {
namespace {

// After so long, a job's number is taken to have been used again.
constexpr double kLongestRequeue = 7 * 86400;

void add_mishaps(const Snapshot& snapshot, LedgerPage& page) {
  const auto first =
      std::ranges::lower_bound(snapshot.events, std::optional(page.from), {}, &DeviceEvent::time);
  for (auto event = first; event != snapshot.events.end() && event->time < page.span().to;
       ++event) {
    const EventRule& rule = *event->rule;
    // A scheduler's states are counted as outages.
    if (rule.fault.empty() || rule.follow_up || rule.kind.starts_with("node-")) continue;
    const Fault& fault = snapshot.catalog->fault(rule.fault);
    if (!fault.stops || !fault.drain) continue;
    const Blame blame = blame_of(snapshot.graph, event->entity, fault.name);
    // A fault may fill the log.
    const bool repeats = std::ranges::any_of(page.mishaps, [&](const Mishap& known) {
      return known.blame == blame && *event->time - known.time < 60;
    });
    if (!repeats) page.mishaps.push_back({*event->time, blame});
  }
}

// The items that touch each of a rising series of periods. They are in order of their start.
template <typename Item>
class Sweep {
 public:
  Sweep(const std::vector<Item>& items, Interval Item::* period) : items_(items), period_(period) {}

  const std::vector<const Item*>& at(Interval span) {
    for (; next_ < items_.size() && (items_[next_].*period_).from < span.to; ++next_)
      active_.push_back(&items_[next_]);
    std::erase_if(active_, [&](const Item* item) {
      return (item->*period_).to <= span.from && (item->*period_).from < span.from;
    });
    return active_;
  }

 private:
  const std::vector<Item>& items_;
  Interval Item::* period_;
  size_t next_ = 0;
  std::vector<const Item*> active_;
};

std::vector<HostOutage> outages_of(const Snapshot& snapshot) {
  std::vector<HostOutage> outages;
  outages.reserve(snapshot.outages.size());
  for (const Outage& outage : snapshot.outages) {
    outages.push_back({snapshot.graph[outage.host].name, outage.state == NodeRecord::State::kDown,
                       outage.period, outage.reason});
  }
  std::ranges::stable_sort(outages, {}, [](const HostOutage& one) { return one.period.from; });
  return outages;
}

// From the first time that anything names to the last.
Interval extent_of(const Snapshot& snapshot) {
  Interval all{kForever, snapshot.newest_time().value_or(-kForever)};
  const auto note = [&](Time time) {
    if (std::isfinite(time)) all.widen_to(time);
  };
  note(snapshot.signals.period().from);
  for (const DeviceEvent& event : snapshot.events) note(event.time.value_or(kNoValue));
  for (const Outage& outage : snapshot.outages) {
    note(outage.period.from);
    note(outage.period.to);
  }
  return all;
}

}  // namespace

void write_pages(const Snapshot& snapshot, Interval hours, Time now, LedgerMemory& memory,
                 const std::function<void(LedgerPage)>& take) {
  const std::vector<Reservation> reservations = list_reservations(snapshot, now);
  const std::vector<HostOutage> outages = outages_of(snapshot);
  Sweep reserved(reservations, &Reservation::bounds);
  Sweep absent(outages, &HostOutage::period);
  for (Time from = hours.from; from < hours.to && from <= now; from += kPageSeconds) {
    LedgerPage page{from};
    if (const Interval sampled = snapshot.signals.period().clipped_to(page.span());
        !sampled.empty())
      page.sampled_from = sampled.from;
    add_mishaps(snapshot, page);
    for (const Reservation* reservation : reserved.at(page.span()))
      account_for_attempt(snapshot, *reservation, now, memory, page);
    for (const HostOutage* outage : absent.at(page.span())) page.outages.push_back(*outage);
    std::erase_if(memory,
                  [&](const auto& job) { return job.second.until < from - kLongestRequeue; });
    take(std::move(page));
  }
}

Book book_of(const Snapshot& snapshot) {
  Interval extent = extent_of(snapshot);
  Book book{
      .census = take_census(snapshot), .newest = extent.to, .timed = std::isfinite(extent.to)};
  if (!book.timed) {
    book.newest = 0;
    for (const Job& job : snapshot.jobs) book.newest = std::max(book.newest, untimed_length(job));
  }
  const auto reservations = list_reservations(snapshot, book.newest);
  if (!reservations.empty()) extent.from = std::min(extent.from, reservations.front().bounds.from);
  extent.from = std::clamp(extent.from, book.newest - kLongestLedger, book.newest);

  const auto pages = std::make_shared<std::vector<LedgerPage>>();
  LedgerMemory memory;
  // Beyond this, an hour is lost in the rounding of a time.
  constexpr Time kLatest = 1e15;
  if (std::abs(book.newest) < kLatest) {
    write_pages(snapshot, {start_of_page(extent.from), kForever}, book.newest, memory,
                [&](LedgerPage page) {
                  book.setbacks.insert(book.setbacks.end(), page.setbacks.begin(),
                                       page.setbacks.end());
                  if (!page.empty()) pages->push_back(std::move(page));
                });
  }
  book.read = [pages](Interval period, const Book::Visit& visit) {
    for (const LedgerPage& page : *pages) {
      if (page.span().to > period.from && page.from <= period.to && !visit(page)) return;
    }
  };
  return book;
}

}  // namespace yg::ledger
