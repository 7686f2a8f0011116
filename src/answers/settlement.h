#pragma once

// The ledger of a store: past hours are settled into its file, where they outlast the samples, and
// the rest is worked out when it is asked for. All of this throws StoreError.

#include <functional>
#include <string>

#include "catalog/catalog.h"
#include "ledger/book.h"
#include "store/store.h"

namespace yg {

class KeptJoin;

// Settles the hours that are over and those for which data has come late. One thread at a time may
// call it. False if `go_on`, which is asked after each few hours, ended it early.
bool settle_ledger(Store& store, const Catalog& catalog, const std::function<bool()>& go_on,
                   KeptJoin* kept = nullptr);

// The book refers to the store.
ledger::Book open_ledger(const Store& store, const Catalog& catalog, KeptJoin* kept = nullptr);

// The time outside which the ledger has nothing of the job. All of time for "".
Interval ledger_span_of(const Store& store, const std::string& job);

}  // namespace yg
