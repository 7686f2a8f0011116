#include "formats/nccl/ras_report.h"

#include <fmt/core.h>

#include <utility>

namespace yg {

void add_ras_report(RasReport report, ReadContext& context) {
  size_t impossible = 0;
  for (auto& [hash, communicator] : report.communicators) {
    const int size = communicator.size > 0 ? communicator.size : report.world_size;
    const auto is_impossible = [&](int rank) { return size > 0 && rank >= size; };
    impossible += std::erase_if(communicator.missing, is_impossible);
    for (auto& [function, launches] : communicator.launches) {
      impossible += std::erase_if(launches.behind,
                                  [&](const auto& rank) { return is_impossible(rank.first); });
    }
  }
  if (impossible > 0) {
    context.warn(
        fmt::format("ranks beyond the size of their communicator are passed over: {}", impossible));
  }
  context.sink().add(CollectiveFact{"", std::move(report)});
}

}  // namespace yg
