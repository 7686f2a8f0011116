#include "server/bookkeeper.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "answers/settlement.h"
#include "store/store_error.h"

namespace yg {

void Bookkeeper::start(std::function<bool()> in_charge) {
  in_charge_ = std::move(in_charge);
  routine_.emplace(
      [this, noted = std::shared_ptr<const ledger::Book>()](const std::stop_token& stop) mutable {
        if (!in_charge_()) {
          const std::scoped_lock lock(mutex_);
          recent_yields_.clear();
          return config_.watch.interval;
        }
        const Time began = wall_clock();
        try {
          std::unique_lock lock(working_);
          const auto book = refresh([&] { return !stop.stop_requested(); });
          lock.unlock();
          if (book && std::exchange(noted, book) != book) note_recent_yields(*book);
        } catch (const std::exception& error) {
          health_.report("ledger", error.what());
        }
        // A round reads up to three hours of all data, and takes a tenth of one core at most.
        return std::max(6 * config_.watch.interval, 9 * (wall_clock() - began));
      });
}

std::shared_ptr<const ledger::Book> Bookkeeper::refresh(const std::function<bool()>& go_on) {
  const uint64_t revision = store_.revision();
  if (book_ && revision == revision_) return book_;
  revision_.reset();
  bool settled = false;
  try {
    if (in_charge_() &&
        !settle_ledger(store_, catalog_, [&] { return go_on() && in_charge_(); }, &kept_))
      return nullptr;
    health_.report("ledger", "");
    settled = in_charge_();
  } catch (const StoreError& error) {
    // A full disk stops the settling, and not the answers.
    health_.report("ledger", error.what());
  }
  book_ = std::make_shared<const ledger::Book>(open_ledger(store_, catalog_, &kept_));
  // What is not settled may lack samples that come back with no write.
  if (settled) revision_ = revision;
  return book_;
}

std::shared_ptr<const ledger::Book> Bookkeeper::book() {
  // By this clock, since ThreadSanitizer does not know a wait by the steady one.
  const auto deadline = std::chrono::system_clock::now() + std::chrono::minutes(1);
  const std::unique_lock lock(working_, deadline);
  auto book = lock ? refresh([&] { return std::chrono::system_clock::now() < deadline; }) : nullptr;
  if (!book) throw HttpError(503, "the ledger of past hours is still being settled; try again");
  return book;
}

void Bookkeeper::note_recent_yields(const ledger::Book& book) {
  std::map<std::string, double> yields;
  const ledger::YieldQuestion question{.window = config_.watch.horizon, .terms = config_.yield};
  for (const YieldRow& row : ledger::draw_up(book, catalog_, question).rows) {
    // A job that nothing watches would look like one that does nothing.
    if (row.reserved() > row.lost_to(Loss::kUnobserved))
      yields[row.key] = row.useful / row.reserved();
  }
  const std::scoped_lock lock(mutex_);
  recent_yields_ = std::move(yields);
}

std::map<std::string, double> Bookkeeper::recent_yields() const {
  const std::scoped_lock lock(mutex_);
  return recent_yields_;
}

}  // namespace yg
