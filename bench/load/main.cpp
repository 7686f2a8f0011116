// The benchmark's load generator. Each line of standard input is a JSON object, and is answered by
// one. The first describes the cluster to simulate; bench/cluster_bench/load.py writes them.

#include <fmt/format.h>

#include <iostream>
#include <nlohmann/json.hpp>
#include <optional>

#include "load/exporters.h"
#include "load/feed.h"

namespace yg::load {
namespace {

using Json = nlohmann::json;

Interval period_of(const Json& order) { return {order.at("from"), order.at("to")}; }

class Generator {
 public:
  explicit Generator(const Json& order)
      : recording_({.gpus = order.at("gpus"),
                    .seed = order.at("seed"),
                    .fault = order.at("fault"),
                    .period = period_of(order),
                    .job = order.at("job"),
                    .ended = order.at("ended")}) {
    recording_.write_files(order.at("folder").get<std::string>());
  }

  [[nodiscard]] Json describe() const {
    size_t series = 0;
    for (const Target& target : recording_.targets()) series += target.series.size();
    Json told{{"series", series}, {"culprits", Json::array()}, {"onset", nullptr}};
    for (const sim::Planted& fault : recording_.faults()) {
      told["culprits"] = fault.culprit;
      told["onset"] = fault.course.start;
    }
    told["job_from"] = recording_.world().job.allocation.held.from;
    told["job_to"] =
        std::min(recording_.world().job.allocation.held.to, recording_.world().period.to);
    return told;
  }

  Json obey(const Json& order) { return order.at("do") == "serve" ? serve(order) : feed(order); }

 private:
  [[nodiscard]] Json feed(const Json& order) const {
    const Fed fed = send(recording_, encoder_,
                         {.url = order.at("url"),
                          .period = period_of(order),
                          .shards = order.at("shards"),
                          .steps = order.at("steps"),
                          .live = order.at("live")});
    return {{"samples", fed.samples},
            {"steps", fed.steps},
            {"requests", fed.requests},
            {"lag_seconds", fed.lag_seconds}};
  }

  // Answers as Prometheus' file discovery reads.
  Json serve(const Json& order) {
    exporters_.emplace(recording_, order.at("gzip").get<bool>());
    Json groups = Json::array();
    for (size_t target = 0; target < recording_.targets().size(); ++target) {
      groups.push_back(
          {{"targets", Json::array({fmt::format("127.0.0.1:{}", exporters_->ports()[target])})},
           {"labels", {{"instance", recording_.targets()[target].instance}}}});
    }
    return groups;
  }

  Recording recording_;
  WriteEncoder encoder_{recording_};
  std::optional<Exporters> exporters_;
};

void answer(const Json& told) { std::cout << told.dump() << '\n' << std::flush; }

void obey_input() {
  std::string line;
  if (!std::getline(std::cin, line)) return;
  Generator generator(Json::parse(line));
  answer(generator.describe());
  while (std::getline(std::cin, line)) answer(generator.obey(Json::parse(line)));
}

}  // namespace
}  // namespace yg::load

int main() try {
  yg::load::obey_input();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "yieldgraph-load: " << error.what() << '\n';
  return 1;
}
