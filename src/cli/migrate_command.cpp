#include <fmt/core.h>

#include <filesystem>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/prometheus_options.h"
#include "distributed/migration.h"
#include "model/quantity.h"
#include "report/page.h"
#include "server/config.h"
#include "store/embedded_store.h"
#include "store/folder_lock.h"

namespace yg {

void run_command(const MigrateRequest& request) {
  const std::string data = request.data.value_or(ServerConfig().data);
  // What a server took meanwhile would be left behind.
  std::optional<FolderLock> lock;
  if (std::error_code error; std::filesystem::exists(std::filesystem::path(data) / "lock", error))
    lock.emplace(data);
  const EmbeddedStore source(data, Database::Access::kRead, {.retention = 0});
  const Catalog catalog = Catalog::built_in();
  SharedStore target(with_options({}, request.shared), catalog);
  const Migrated migrated = copy_store(source, target, !request.no_samples);
  for (const std::string& problem : migrated.damage) console::warn(problem);
  const auto count = [](uint64_t number, std::string_view noun) {
    return describe_count(static_cast<double>(number), noun);
  };
  console::print(
      printable(fmt::format("Copied {} to {}: {}, {}, {}, {} and {}. The folder is as it was.",
                            data, target.postgres().name(), count(migrated.samples, "sample"),
                            count(migrated.rows, "job row"), count(migrated.facts, "record"),
                            count(migrated.incidents, "incident"),
                            count(migrated.ledger_hours, "ledger hour"))) +
      "\n");
}

}  // namespace yg
