#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "distributed/shared_store.h"
#include "server/scratch_store.h"

namespace yg::testing {

inline const Catalog& known_signals() {
  static const Catalog catalog = Catalog::built_in();
  return catalog;
}

// A test of what both kinds of store promise. tests/live/test_shared_store.py starts the servers
// that the second needs.
class EitherStore : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "embedded") return reopen();
    const char* const url = std::getenv("YIELDGRAPH_TEST_POSTGRES");
    const char* const engine = std::getenv("YIELDGRAPH_TEST_ENGINE");
    if (url == nullptr || engine == nullptr) GTEST_SKIP() << "live_shared_store runs it";
    static int count = 0;
    const std::string schema = fmt::format("test_{}_{}", getpid(), ++count);
    Postgres(url).connect(Database::Access::kWrite).execute("CREATE SCHEMA " + schema);
    shared_ = {fmt::format("{}?options=-csearch_path%3D{}", url, schema), {engine}};
    reopen();
  }

  void reopen() {
    store.reset();
    scratch_.store.reset();
    options.clock = [this] { return now; };
    if (shared_.store.empty()) {
      store = std::make_unique<EmbeddedStore>(scratch_.folder, Database::Access::kWrite, options);
    } else {
      store = std::make_unique<SharedStore>(shared_, known_signals(), options);
    }
  }
  void write(const std::function<void(Sink&)>& read, const Delivery& delivery = {}) const {
    Batch batch(delivery, [](auto, auto) { return true; }, now);
    read(batch);
    store->write(std::move(batch));
  }
  // It closes the store.
  Database open_tables() {
    store.reset();
    return shared_.store.empty() ? Database(scratch_.folder / "store.db", Database::Access::kWrite)
                                 : Postgres(shared_.store).connect(Database::Access::kWrite);
  }

 private:
  ScratchStore scratch_;
  SharedConfig shared_;

 public:
  Time now = kNoon;
  StoreOptions options;
  std::unique_ptr<Store> store;
};

}  // namespace yg::testing
