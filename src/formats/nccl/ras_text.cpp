#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "formats/line_reader.h"
#include "formats/nccl/nccl_words.h"
#include "formats/nccl/ras.h"
#include "formats/nccl/ras_report.h"
#include "formats/text/launcher_prefix.h"
#include "formats/text/numbers.h"
#include "formats/text/pattern_table.h"

namespace yg {
namespace {

// In the order of the patterns.
enum class RasLine : uint8_t {
  kSection,
  kTotals,
  kGroupRow,
  kCommunicator,
  kTopic,
  kMissingData,
  kCountsDiffer,
  kRanksLaunched,
  kRankLaunched,
  kRank,
  kMissingRanks,
  kOtherRemark,
};

const text::PatternTable& ras_patterns() {
  static constexpr auto kPatterns = std::to_array<std::string_view>({
      R"(^(?P<name>Job summary|Communicators|Errors|Warnings)(?:\.\.\..*)?$)",
      R"(^(?P<hosts>\d+)\s+[\d-]+\s+[\d-]+\s+\d+\s+(?P<gpus>\d+)$)",
      R"(^(?P<group>\d+)\s+\d+\s+(?P<hosts>\d+)\s+[\d-]+\s+(?P<size>\d+)\s+\d+\s+[A-Z])",
      R"(^#(?P<group>\d+)-\d+ \((?P<hash>[0-9a-f]{1,16})\) [A-Z]+)",
      R"(^[A-Z]+$)",
      R"(^Missing communicator data from \d+ rank)",
      R"(^Communicator ranks have different (?P<function>\w+) operation counts)",
      R"(^\d+ ranks have (?:launched up to operation (?P<count>\d+)|not launched))",
      R"(^Rank (?P<rank>\d+) has (?:launched up to operation (?P<count>\d+)|not launched))",
      R"(^Rank (?P<rank>\d+) -- )",
      R"(^The missing ranks?: (?P<ranks>[\d, ]+))",
      R"(^Communicator ranks have |^\d+ ranks? ha(?:s|ve) )",
  });
  static const text::PatternTable kTable(kPatterns);
  return kTable;
}

class RasTextReader {
 public:
  RasTextReader(ByteStream& stream, ReadContext& context)
      : context_(context), lines_(stream, context) {}

  void run() {
    for (std::string_view line; lines_.next_clean(line);) {
      text::take_launcher_prefix(line);
      if (const auto match = ras_patterns().match(text::trim(line))) read(*match);
    }
    end_report();
  }

 private:
  void read(const text::PatternTable::Match& match) {
    const auto small = [&](std::string_view name) {
      return nccl::rank_number(text::to_integer<int64_t>(match.group(name))).value_or(0);
    };
    const int64_t count = text::to_integer<int64_t>(match.group("count")).value_or(0);
    switch (static_cast<RasLine>(match.index)) {
      case RasLine::kSection:
        // Each query has each section once.
        if (sections_.contains(std::string(match.group("name")))) end_report();
        sections_.emplace(match.group("name"));
        [[fallthrough]];
      case RasLine::kTopic:
        communicator_ = nullptr;
        [[fallthrough]];
      case RasLine::kOtherRemark:
        list_ = List::kNone;
        break;
      case RasLine::kTotals:
        note_extent(small("hosts"), small("gpus"));
        context_.counts().gpus = small("gpus");
        break;
      case RasLine::kGroupRow:
        group_sizes_[small("group")] = small("size");
        note_extent(small("hosts"), small("size"));
        break;
      case RasLine::kCommunicator:
        communicator_ = &report_.communicators[std::string(match.group("hash"))];
        communicator_->size = group_sizes_[small("group")];
        list_ = List::kNone;
        break;
      case RasLine::kMissingData:
        list_ = List::kMissing;
        break;
      case RasLine::kCountsDiffer:
        function_ = nccl::function_name(match.group("function"));
        list_ = List::kLaunches;
        break;
      case RasLine::kRanksLaunched:
        note_count(count);
        break;
      case RasLine::kRankLaunched:
        note_count(count);
        [[fallthrough]];
      case RasLine::kRank:
        note_rank(small("rank"));
        break;
      case RasLine::kMissingRanks:
        for (const std::string_view rank : text::split(match.group("ranks"), ",")) {
          const auto number = nccl::rank_number(text::to_integer<int64_t>(text::trim(rank)));
          if (number) note_rank(*number);
        }
        break;
    }
  }

  void note_extent(int hosts, int ranks) {
    report_.world_size = std::max(report_.world_size, ranks);
    FileCounts& counts = context_.counts();
    counts.hosts = std::max<uint64_t>(counts.hosts.value_or(0), hosts);
    counts.ranks = std::max<uint64_t>(counts.ranks.value_or(0), ranks);
  }

  void note_count(int64_t count) {
    if (communicator_ == nullptr || list_ != List::kLaunches) return;
    count_ = count;
    int64_t& most = communicator_->launches[function_].most;
    most = std::max(most, count);
  }

  void note_rank(int rank) {
    if (communicator_ == nullptr) return;
    if (list_ == List::kMissing) communicator_->missing.insert(rank);
    if (list_ == List::kLaunches) communicator_->launches[function_].behind[rank] = count_;
  }

  void end_report() {
    for (auto& [hash, communicator] : report_.communicators) {
      for (auto& entry : communicator.launches) {
        RasReport::Launches& launches = entry.second;
        std::erase_if(launches.behind, [&](auto& rank) { return rank.second == launches.most; });
      }
    }
    report_.file = context_.path();
    add_ras_report(report_, context_);
    report_ = {.place_in_file = report_.place_in_file + 1};
    sections_.clear();
    group_sizes_.clear();
    communicator_ = nullptr;
  }

  // What the lines that name ranks are a list of.
  enum class List : uint8_t { kNone, kMissing, kLaunches };

  ReadContext& context_;
  LineReader lines_;
  RasReport report_;
  std::set<std::string> sections_;
  std::map<int, int> group_sizes_;
  RasReport::Communicator* communicator_ = nullptr;
  List list_ = List::kNone;
  std::string function_;
  int64_t count_ = 0;
};

}  // namespace

int sniff_ras_text(const Head& head) {
  constexpr std::array kMarks = {"Communicators... (", "Missing communicator data from ",
                                 "Communicator ranks have different ", "via the RAS network"};
  const bool fits =
      std::ranges::any_of(kMarks, [&](auto mark) { return text::contains(head.bytes, mark); });
  return fits ? score::kLikely + 10 : score::kNo;
}

void read_ras_text(ByteStream& stream, ReadContext& context) {
  RasTextReader(stream, context).run();
}

}  // namespace yg
