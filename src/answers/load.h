#pragma once

// From a store to the view that files with the same data would give.

#include <optional>
#include <string>

#include "answers/period_options.h"
#include "answers/view.h"
#include "catalog/catalog.h"
#include "store/store.h"

namespace yg {

class KeptJoin;

struct Ask {
  // Empty for the whole cluster.
  std::string job;
  std::optional<Moment> at;
  std::optional<double> window;
  TimeZone zone;
};

// How much a server's store should have in memory, for rounds that look this far back.
double seconds_to_keep_in_memory(double horizon);

// These throw InputError where there is too much to hold. `kept` may be null. Where it has what is
// needed, the view is all that it has.
View load_view(const Store& store, const Catalog& catalog, const Ask& ask,
               KeptJoin* kept = nullptr);
View load_view(const Store& store, const Catalog& catalog, const Selection& selection,
               Period period, KeptJoin* kept = nullptr);

}  // namespace yg
