#pragma once

#include <optional>
#include <string_view>

#include "answers/view.h"
#include "catalog/catalog.h"
#include "cli/requests.h"
#include "store/embedded_store.h"

namespace yg {

// The data and the period that a command asks about, read from files, Prometheus or a store, and
// joined. A server answers for itself: see server_link.h. Throws InputError.
class Question {
 public:
  Question(const DataRequest& request, std::string_view job);
  Question(const Question&) = delete;
  Question& operator=(const Question&) = delete;

  [[nodiscard]] const View& view() const { return view_; }
  [[nodiscard]] const Snapshot& snapshot() const { return view_.snapshot; }
  [[nodiscard]] const Period& period() const { return view_.period; }
  // Null unless the data came from one.
  [[nodiscard]] const Store* store() const { return store_ ? &*store_ : nullptr; }

 private:
  Catalog catalog_;
  std::optional<EmbeddedStore> store_;
  View view_;
};

}  // namespace yg
