#include <algorithm>
#include <set>

#include "formats/nccl/nccl_words.h"
#include "formats/nccl/ras.h"
#include "formats/nccl/ras_report.h"
#include "formats/text/json.h"

namespace yg {
namespace {

std::optional<int> ras_rank(const text::Json& member) {
  return nccl::rank_number(member["rank"].integer());
}

RasReport::Communicator ras_communicator(const text::Json& json) {
  RasReport::Communicator result{nccl::rank_number(json["size"].integer()).value_or(0)};
  std::set<int> answered;
  for (const text::Json& member : json["ranks"].items()) {
    const auto rank = ras_rank(member);
    if (!rank) continue;
    answered.insert(*rank);
    for (const text::Json& count : member["collective_counts"].members()) {
      RasReport::Launches& launches = result.launches[nccl::function_name(count.key())];
      const int64_t launched = std::max<int64_t>(0, count.integer().value_or(0));
      launches.behind[*rank] = launched;
      launches.most = std::max(launches.most, launched);
    }
  }
  for (auto& entry : result.launches) {
    RasReport::Launches& launches = entry.second;
    std::erase_if(launches.behind, [&](auto& rank) { return rank.second == launches.most; });
  }
  // Ranks need not make as many sends and receives as each other.
  std::erase_if(result.launches, [](const auto& entry) {
    return entry.second.behind.empty() || text::contains(entry.first, "send") ||
           entry.first == "recv";
  });
  for (const text::Json& member : json["missing_ranks"].items()) {
    const text::Json& status = member["status"];
    // A process that answers, and has no such communicator, is setting it up or has closed it.
    const bool alive = status["unresponsive"].number() == 0.0 &&
                       status["considered_dead"].number().value_or(0) == 0;
    if (ras_rank(member) && !alive) result.missing.insert(*ras_rank(member));
  }
  if (json["missing_ranks"].is_null() && 2 * std::ssize(answered) >= result.size) {
    for (int rank = 0; rank < result.size; ++rank) {
      if (!answered.contains(rank)) result.missing.insert(rank);
    }
  }
  return result;
}

// From the first communicator that all ranks are in.
void place_ras_ranks(const text::Json& query, int world_size, Sink& sink) {
  const auto all = query["communicators"].items();
  const auto is_world = [&](const text::Json& one) { return one["size"].integer() == world_size; };
  const auto world = std::ranges::find_if(all, is_world);
  if (world == all.end()) return;
  for (const std::string_view list : {"ranks", "missing_ranks"}) {
    for (const text::Json& member : (*world)[list].items()) {
      const std::string_view host = member["host"].text();
      const int rank = ras_rank(member).value_or(world_size);
      // A bare address would make a second host of one that other sources name.
      if (rank >= world_size || host.empty() || !text::is_letter(host.front()) ||
          text::contains(host, ":")) {
        continue;
      }
      sink.add(CollectiveFact{"", RankPlacement{rank, world_size, text::printable(host),
                                                nccl::rank_number(member["nvml_dev"].integer())}});
    }
  }
}

}  // namespace

int sniff_ras_json(const Head& head) {
  const bool fits = text::contains(head.bytes, "\"communicators\"") &&
                    (text::contains(head.bytes, "\"communicators_count\"") ||
                     text::contains(head.bytes, "\"collective_counts\""));
  return fits ? score::kCertain : score::kNo;
}

void read_ras_json(ByteStream& stream, ReadContext& context) {
  const text::JsonDocument document(stream);
  std::set<std::string> hosts;
  int place = 0;
  for (const text::Json& query : document.roots()) {
    RasReport report{parse_timestamp(query["timestamp"].text(), context.zone()), context.path(),
                     place++};
    std::set<std::pair<std::string_view, std::string_view>> devices;
    for (const text::Json& json : query["communicators"].items()) {
      std::string_view hash = json["hash"].text();
      text::take(hash, "0x");
      // Those that were split from one parent may share their first hash.
      std::string name = text::excerpt(hash);
      if (report.communicators.contains(name)) name += text::excerpt(json["secondary_hash"].text());
      const auto& added = report.communicators[name] = ras_communicator(json);
      report.world_size = std::max(report.world_size, added.size);
      for (const std::string_view list : {"ranks", "missing_ranks"}) {
        for (const text::Json& member : json[list].items()) {
          if (member["host"].text().empty()) continue;
          hosts.insert(nccl::counted_host(member["host"].text()));
          devices.emplace(member["host"].text(), member["nvml_dev"].text());
        }
      }
    }
    context.counts().ranks =
        std::max<uint64_t>(context.counts().ranks.value_or(0), report.world_size);
    // With more GPUs than that, no communicator has all the ranks.
    report.world_size = std::max(report.world_size, static_cast<int>(devices.size()));
    place_ras_ranks(query, report.world_size, context.sink());
    add_ras_report(std::move(report), context);
  }
  context.counts().hosts = hosts.size();
}

}  // namespace yg
