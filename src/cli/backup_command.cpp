#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "report/page.h"
#include "server/config.h"
#include "store/embedded_store.h"

namespace yg {

void run_command(const BackupRequest& request) {
  const std::string data = request.data.value_or(ServerConfig().data);
  EmbeddedStore(data, Database::Access::kRead).back_up(request.to);
  console::print(
      printable(fmt::format("Copied {} to {}, which --data opens as it is.", data, request.to)) +
      "\n");
}

}  // namespace yg
