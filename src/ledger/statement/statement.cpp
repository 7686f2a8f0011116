#include "ledger/statement/statement.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ledger/ending.h"
#include "ledger/statement/advice.h"
#include "ledger/statement/components.h"
#include "ledger/statement/fleet.h"
#include "ledger/statement/job_keys.h"
#include "ledger/statement/rows.h"
#include "ledger/unpriced.h"
#include "model/error.h"
#include "model/quantity.h"

namespace yg::ledger {
namespace {

bool is_asked(const YieldQuestion& question, const Tenure& tenure) {
  const Holder& holder = *tenure.holder;
  return question.job.empty() || holder.job == question.job ||
         std::ranges::count(holder.aliases, question.job) > 0;
}

// When the ledger, or one job's part of it, begins and ends.
struct Extent {
  Interval reserved = kNever;
  Time first_outage = kForever;
  Time first_observed = kForever;
  bool sampled = false;

  void add(const LedgerPage& page, const YieldQuestion& question) {
    const bool was_observed = first_observed < kForever;
    for (const Tenure& tenure : page.tenures) {
      if (!is_asked(question, tenure)) continue;
      reserved.widen_to({tenure.stretches.front().span.from, tenure.stretches.back().span.to});
      const auto seen = std::ranges::find_if(tenure.stretches, &Stretch::observed);
      if (seen != tenure.stretches.end())
        first_observed = std::min(first_observed, seen->span.from);
    }
    if (question.job.empty()) {
      first_observed = std::min(first_observed, page.sampled_from.value_or(kForever));
      for (const HostOutage& outage : page.outages)
        first_outage = std::min(first_outage, std::max(page.from, outage.period.from));
      for (const Mishap& mishap : page.mishaps) first_outage = std::min(first_outage, mishap.time);
    }
    if (!was_observed && first_observed < kForever) sampled = page.sampled_from.has_value();
  }

  // A scheduler's records reach back before the exporters' data, and would drown it.
  [[nodiscard]] Time usual_start() const {
    constexpr double kLateStart = 300;
    const Time first = std::min(reserved.from, first_observed);
    if (sampled && first_observed - first >= kLateStart) return first_observed;
    return first < kForever ? first : first_outage;
  }
};

Interval period_asked(const Book& book, const YieldQuestion& question, YieldStatement& statement) {
  Extent extent;
  book.read(question.job_within, [&](const LedgerPage& page) {
    extent.add(page, question);
    if (!question.job.empty()) return true;
    return !question.window && extent.first_observed == kForever;
  });
  if (!question.job.empty() && extent.reserved.empty()) {
    throw InputError(fmt::format(
        "job {} reserved no GPUs in the data: add its step records, its log or the output of "
        "sacct -P with AllocTRES",
        question.job));
  }
  const Time last = question.job.empty() ? book.newest : extent.reserved.to;
  const Time end = question.at.value_or(last);
  Time from = extent.usual_start();
  if (question.window) {
    from = std::max(end - *question.window,
                    std::min({extent.reserved.from, extent.first_observed, extent.first_outage}));
  } else if (from > extent.reserved.from) {
    if (end <= from) return {std::min(end, extent.reserved.from), end};
    statement.notes.push_back(
        fmt::format("The period begins with the exporters' data. The scheduler's records go back "
                    "{} further, which a window reaches.",
                    describe_duration(from - extent.reserved.from)));
  }
  const Time to = std::min(end, last);
  return {std::min(from, to), to};
}

std::string some_of(const std::set<std::string>& jobs) {
  constexpr size_t kMostNamed = 3;
  if (jobs.size() > kMostNamed) return describe_count(static_cast<double>(jobs.size()), "job");
  return fmt::format("job{} {}", jobs.size() > 1 ? "s" : "", fmt::join(jobs, ", "));
}

// What the figures rest on that a reader would not expect.
class Caveats {
 public:
  explicit Caveats(const YieldTerms& terms) : terms_(terms) {}

  void add(const Posting& posting) {
    const Holder& holder = *posting.tenure.holder;
    if (holder.gpus == 0 && !terms_.job_gpus && !(terms_.host_gpus && !holder.hosts.empty()))
      (holder.has_steps ? counted_as_one_ : left_out_).insert(holder.job);
    if (keys_.of(holder).second > 0) reused_.insert(holder.job);
    if (holder.hosts.empty()) unplaced_.insert(holder.job);
    if (!posting.stretch.kept && posting.stretch.basis == Basis::kExporters && !holder.has_steps)
      save_inferred_.insert(holder.job);
    if (unpriced_fault_of(posting.stretch)) unpriced_.insert(holder.job);
    if (posting.stepping == 0 || terms_.target_of(holder) == nullptr) return;
    (posting.target == nullptr ? target_unused_ : target_used_).insert(holder.job);
  }

  void add(const LedgerPage& page) {
    constexpr size_t kMostSaid = 10;
    for (const std::string& problem : page.damage) {
      if (damage_.size() < kMostSaid) damage_.insert(problem);
    }
  }

  void write(YieldStatement& statement) {
    statement.notes.insert(statement.notes.end(), damage_.begin(), damage_.end());
    const auto note = [&](const std::set<std::string>& jobs, std::string_view sentence) {
      if (!jobs.empty())
        statement.notes.push_back(fmt::format(fmt::runtime(sentence), some_of(jobs)));
    };
    note(counted_as_one_, "Nothing gives the GPUs of {}, so one is counted: give --job-gpus.");
    note(left_out_, "Nothing gives the GPUs of {}, so none is counted: add AllocTRES to sacct.");
    if (statement.by == Grouping::kJob)
      note(reused_, "The number of {} was given to several users' jobs, and each has a row.");
    for (const std::string& job : target_used_) {
      target_unused_.erase(job);
      unpriced_.erase(job);
    }
    note(unpriced_,
         "A fault was there from the start of {}, so the yield may be too high: diagnose names it, "
         "and --target prices it.");
    note(save_inferred_,
         "The last save of {} is inferred from exporters, and so is the work that was redone.");
    note(target_unused_,
         "The target for {} is in a measure that the data lacks, so the best pace so far is used.");
    if (!terms_.targets.empty() && target_used_.empty() && target_unused_.empty())
      statement.notes.emplace_back("No declared target fits a job that made steps in this period.");
    if (!statement.fleet) return;
    note(unplaced_, "Nothing gives the hosts of {}, so the fleet's hours leave that out.");
    if (statement.rows.empty() && left_out_.empty())
      statement.notes.emplace_back(
          "The period has no job, so all time in service counts as unallocated.");
    if (statement.fleet->gpus == 0)
      statement.notes.emplace_back("Nothing gives the GPUs of the hosts: give --host-gpus.");
  }

 private:
  const YieldTerms& terms_;
  JobKeys keys_;
  std::set<std::string> reused_;
  std::set<std::string> damage_;
  std::set<std::string> counted_as_one_;
  std::set<std::string> left_out_;
  std::set<std::string> unplaced_;
  std::set<std::string> unpriced_;
  std::set<std::string> save_inferred_;
  std::set<std::string> target_used_;
  std::set<std::string> target_unused_;
};

void add_failures(const LedgerPage& page, const YieldQuestion& question, Interval period,
                  ComponentTally& components) {
  const auto inside = [&](Time time) { return time >= period.from && time <= period.to; };
  for (const Mishap& mishap : page.mishaps) {
    if (inside(mishap.time) && (question.job.empty() || mishap.job == question.job))
      components.add(mishap);
  }
  for (const HostOutage& outage : page.outages) {
    const Time start = outage.period.from;
    if (question.job.empty() && outage.down && page.span().contains(start) && inside(start))
      components.add(outage);
  }
}

}  // namespace

Grouping parse_grouping(std::string_view text) {
  const auto* const found = std::ranges::find(kGroupingNames, text);
  if (found == kGroupingNames.end())
    throw InputError(fmt::format("'{}' is no way to group by: give one of {}", text,
                                 fmt::join(kGroupingNames, ", ")));
  return static_cast<Grouping>(found - kGroupingNames.begin());
}

YieldStatement draw_up(const Book& book, const Catalog& catalog, const YieldQuestion& question) {
  const YieldTerms& terms = question.terms;
  YieldStatement statement{.by = question.by, .price = terms.price};
  const Interval period = period_asked(book, question, statement);
  if (book.timed) statement.period = period;

  const Poster poster(book, terms, period);
  RowTally rows(question.by, terms);
  FleetTally fleet(book.census, terms, period);
  AdviceTally advice(terms);
  ComponentTally components;
  Caveats caveats(terms);
  book.read(period, [&](const LedgerPage& page) {
    if (question.job.empty()) fleet.add(page);
    add_failures(page, question, period, components);
    caveats.add(page);
    for (const Tenure& tenure : page.tenures) {
      if (!is_asked(question, tenure)) continue;
      const Time start = tenure.stretches.front().span.from;
      if (period.contains(start))
        rows.add_wait(*tenure.holder, std::min(tenure.waited, start - period.from));
      advice.add(tenure, period);
      poster.post(tenure, [&](const Posting& posting) {
        rows.add(posting);
        advice.add(posting);
        components.add(posting);
        caveats.add(posting);
      });
      if (const auto end = ending_of(tenure); end && *end <= period.to)
        rows.note_ending(*tenure.holder);
    }
    return true;
  });
  statement.rows = rows.rows();
  statement.total = rows.total();
  if (question.job.empty()) statement.fleet = fleet.finish();
  statement.fixes = advice.fixes(catalog);
  statement.checkpoints = advice.checkpoints();
  statement.components = components.records(book.census);
  caveats.write(statement);
  if (statement.fleet && fleet.hosts_known_by_jobs() > 0) {
    statement.notes.push_back(fmt::format(
        "Only jobs show the GPUs of {}, so installed capacity is a lower bound: give --host-gpus.",
        describe_count(fleet.hosts_known_by_jobs(), "host")));
  }
  return statement;
}

}  // namespace yg::ledger
