#pragma once

#include <algorithm>
#include <utility>

#include "answers/view.h"
#include "store/store.h"

namespace yg {

// `snapshot` is the join of what was replayed for `selection`.
inline View view_of_replay(Snapshot snapshot, Period period, const Selection& selection,
                           Replayed replayed) {
  // A job is hung only if other data went on, so the time of that counts as a log's last line does.
  snapshot.newest_log_line = std::max(snapshot.newest_log_line, replayed.newest);
  return {std::move(snapshot), std::move(period), std::move(replayed.damage),
          std::max(selection.period.from, replayed.rows_from), std::move(replayed.gaps)};
}

}  // namespace yg
