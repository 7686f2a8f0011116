#pragma once

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "store/embedded_store.h"

namespace yg::testing {

inline constexpr Time kNoon = 1'780'056'000;

// A store in a new folder, with a clock that the test sets.
struct ScratchStore {
  explicit ScratchStore(StoreOptions settings = {}) : options(std::move(settings)) {
    std::string pattern = std::filesystem::temp_directory_path() / "yieldgraph-XXXXXX";
    folder = mkdtemp(pattern.data());
    options.clock = [this] { return now; };
    reopen();
  }
  ScratchStore(const ScratchStore&) = delete;
  ScratchStore& operator=(const ScratchStore&) = delete;
  ~ScratchStore() {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  void reopen() { store.emplace(folder, Database::Access::kWrite, options); }
  void write(const std::function<void(Sink&)>& read, const Delivery& delivery = {}) {
    Batch batch(delivery, [](auto, auto) { return true; }, now, store->spellings());
    read(batch);
    store->write(std::move(batch));
  }

  Time now = kNoon;
  StoreOptions options;
  std::filesystem::path folder;
  std::optional<EmbeddedStore> store;
};

}  // namespace yg::testing
