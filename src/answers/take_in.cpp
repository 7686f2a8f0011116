#include "answers/take_in.h"

#include <utility>

#include "ingest/collector.h"

namespace yg {

std::vector<std::string> take_in(Store& store, const Catalog& catalog, const Delivery& delivery,
                                 const std::function<void(Sink&)>& read) {
  Batch batch(
      delivery,
      [&](std::string_view name, std::span<const Label> labels) {
        return is_wanted(catalog, name, labels);
      },
      store.clock(), store.spellings());
  read(batch);
  return store.write(std::move(batch));
}

}  // namespace yg
