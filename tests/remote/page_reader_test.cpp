#include "remote/scrape/page_reader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>

#include "formats/metrics/prometheus_text.h"

namespace yg::remote {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Keeps each sample as "name{labels} value time". It has no use for the metric `unwanted`.
class RecallingSink final : public Sink {
 public:
  SeriesId series(std::string_view name, std::span<const Label> labels) override {
    ++parsed;
    if (name == "unwanted") return kUnwantedSeries;
    std::set<std::string> pairs;
    for (const Label& label : labels) {
      if (label.name != "__file__" && label.name != "__folder__")
        pairs.insert(fmt::format("{}={}", label.name, label.value));
    }
    names_.push_back(fmt::format("{}{{{}}}", name, fmt::join(pairs, ",")));
    return static_cast<SeriesId>(names_.size() - 1);
  }
  void sample(SeriesId series, int64_t unix_millis, double value) override {
    samples.insert(fmt::format("{} {} {}", names_.at(series), value, unix_millis));
  }
  bool recall(Spelling spelling, int64_t unix_millis, double value) override {
    const auto known = known_.find({spelling.low, spelling.high});
    if (known == known_.end()) return false;
    if (known->second != kUnwantedSeries) sample(known->second, unix_millis, value);
    return true;
  }
  void remember(Spelling spelling, SeriesId series) override {
    known_[{spelling.low, spelling.high}] = series;
  }

  std::multiset<std::string> samples;
  int parsed = 0;

 private:
  std::vector<std::string> names_;
  std::map<std::pair<uint64_t, uint64_t>, SeriesId> known_;
};

TEST(ScrapedPage, HasItsLabelsParsedOnlyOnce) {
  RecallingSink sink;
  const LabelSet labels{{"instance", "n1"}, {"gpu", "9"}};
  EXPECT_EQ(read_page("# HELP a\na{gpu=\"0\"} 1\nb 2\nunwanted 3\n", labels, 10, sink), "");
  EXPECT_EQ(read_page("unwanted 4\nb 5\na{gpu=\"0\"} 6\n", labels, 20, sink), "");
  EXPECT_EQ(sink.parsed, 3);
  EXPECT_THAT(sink.samples, ElementsAre("a{gpu=0,instance=n1} 1 10", "a{gpu=0,instance=n1} 6 20",
                                        "b{gpu=9,instance=n1} 2 10", "b{gpu=9,instance=n1} 5 20"));
}

TEST(ScrapedPage, TheSameLineIsAnotherSeriesFromAnotherTargetOrHost) {
  RecallingSink sink;
  read_page("a 1\n", {{"instance", "x"}}, 10, sink);
  read_page("a 2\n", {{"instance", "y"}}, 10, sink);
  read_page("a 3\nnode_uname_info{nodename=\"n1\"} 1\n", {{"instance", "y"}}, 10, sink);
  read_page("a 4\nnode_uname_info{nodename=\"n2\"} 1\n", {{"instance", "y"}}, 10, sink);
  std::erase_if(sink.samples, [](const std::string& sample) { return sample.starts_with("node"); });
  EXPECT_THAT(sink.samples, ElementsAre("a{__host_hint__=n1,instance=y} 3 10",
                                        "a{__host_hint__=n2,instance=y} 4 10", "a{instance=x} 1 10",
                                        "a{instance=y} 2 10"));
}

TEST(ScrapedPage, NamesABadLineOfAKnownSeriesAndKeepsTheRest) {
  RecallingSink sink;
  read_page("a 1\nb 1\n", {}, 10, sink);
  EXPECT_THAT(read_page("\na hot\nb 2\n", {}, 20, sink), HasSubstr("line 2: the value is not"));
  EXPECT_THAT(read_page("a 3", {}, 30, sink), HasSubstr("no final line end"));
  EXPECT_THAT(sink.samples, ElementsAre("a{} 1 10", "a{} 3 30", "b{} 1 10", "b{} 2 20"));
}

TEST(ScrapedPage, GivesWhatTheFileReaderGives) {
  const std::vector<std::string> series = {"a",
                                           " a",
                                           "a{}",
                                           "a {x=\"1\"}",
                                           R"(a{x="}"})",
                                           R"(a{x="} 1 \""})",
                                           R"({"a.b",x="1"})",
                                           R"(a{x="1")",
                                           R"(b{Hostname="n3",y=""})",
                                           "unwanted",
                                           "# TYPE a gauge",
                                           "\uFEFFb",
                                           R"(node_uname_info{nodename="n1"})",
                                           R"(node_uname_info{nodename="n2"})",
                                           ""};
  const std::vector<std::string> tails = {" 1",
                                          " 2.5e3",
                                          "\t-4 ",
                                          " NaN",
                                          " 1\r",
                                          " 7 1780000000000",
                                          R"( 8 # {id="e"} 9)",
                                          R"( 9 # {id="e"} 1)",
                                          " hot",
                                          "",
                                          "5",
                                          " 1 2 3"};
  std::mt19937 random(1);
  RecallingSink scraped;
  for (int round = 0; round < 500; ++round) {
    std::string page;
    for (int line = 0; line < 4; ++line) {
      page += series[random() % series.size()];
      page += tails[random() % tails.size()] + "\n";
    }
    RecallingSink filed;
    MemoryStream stream(page);
    ReadContext context("", TimeZone(), filed);
    read_prometheus_text(stream, context);
    scraped.samples.clear();
    const std::string problem = read_page(page, {}, kNoTimestamp, scraped);
    ASSERT_EQ(scraped.samples, filed.samples) << page;
    const FileReport report = context.report();
    ASSERT_EQ(problem.empty(), report.warnings.empty() && report.counts.samples > 0U) << page;
  }
}

}  // namespace
}  // namespace yg::remote
