#include "remote/scrape/page_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "formats/metrics/sample_line.h"
#include "formats/metrics/series_census.h"
#include "formats/text/strings.h"
#include "model/spelling.h"

namespace yg::remote {
namespace {

// Removes it from `page`, with its end.
std::string_view take_page_line(std::string_view& page) {
  const std::string_view line = page.substr(0, page.find('\n'));
  page.remove_prefix(std::min(page.size(), line.size() + 1));
  return line;
}

// A guess at where the line's series ends. It is remembered only where a parse bears it out.
std::string_view spelled_series(std::string_view line) {
  const auto* brace = static_cast<const char*>(memrchr(line.data(), '}', line.size()));
  return line.substr(0, brace != nullptr ? brace + 1 - line.data() : line.find(' '));
}

class PageReader {
 public:
  PageReader(const LabelSet& labels, int64_t unix_millis, Sink& sink)
      : target_labels_(labels), unix_millis_(unix_millis), sink_(sink) {}

  std::string read(std::string_view page) {
    find_node_name(page);
    const uint64_t context = spelling_context();
    for (std::string_view rest = page; !rest.empty();) {
      spell_some(rest, context);
      for (const Line& line : lines_) {
        if (line.is_plain && sink_.recall(line.spelling, time_of(line.sample), line.sample.value)) {
          note(line.sample);
        } else {
          parse(line);
        }
      }
    }
    if (!has_samples_) return "the answer has no metrics: " + text::excerpt(page);
    return problem_.empty() ? "" : problem_ + "; the other lines are kept";
  }

 private:
  struct Line {
    std::string_view text;
    size_t number = 0;
    // The page ends within it.
    bool cut_off = false;
    std::string_view spelled;
    Spelling spelling;
    // It is whole, and `sample` follows what is spelled.
    bool is_plain = false;
    SampleValue sample;
  };

  // node_exporter says it near its end, and it names the host of every series that names none.
  void find_node_name(std::string_view page) {
    constexpr std::string_view kMetric = "node_uname_info";
    bool several = false;
    bool unlabelled = false;
    while (const void* const found =
               memmem(page.data(), page.size(), kMetric.data(), kMetric.size())) {
      // With no line end before it, npos + 1 is the start.
      page.remove_prefix(
          page.rfind('\n', static_cast<size_t>(static_cast<const char*>(found) - page.data())) + 1);
      std::string_view line = text::trim_left(take_page_line(page));
      if (SampleValue sample; !line.starts_with(kMetric) || !series_.take_from(line).empty() ||
                              series_.name() != kMetric ||
                              !parse_sample_value(line, sample).empty())
        continue;
      several = several || (!node_name_.empty() && series_.label("nodename") != node_name_);
      unlabelled = unlabelled || host_in_labels(series_).empty();
      node_name_ = several ? std::string_view() : series_.label("nodename");
    }
    if (several && unlabelled)
      problem_ = "it has the metrics of several hosts, with no label to tell them apart";
  }

  // All that makes a series of a line, besides the line.
  [[nodiscard]] uint64_t spelling_context() const {
    uint64_t context = spelling_of("scrape", 0).high;
    for (const auto& [name, value] : target_labels_)
      context = spelling_of(value, spelling_of(name, context).high).high;
    return spelling_of(node_name_, context).high;
  }

  // Some at a time, so that the sink's searches of memory follow closely on each other and overlap.
  void spell_some(std::string_view& page, uint64_t context) {
    constexpr size_t kLinesAtOnce = 64;
    lines_.clear();
    lines_.reserve(kLinesAtOnce);
    while (!page.empty() && lines_.size() < kLinesAtOnce) {
      const size_t left = page.size();
      const std::string_view text = take_page_line(page);
      ++lines_taken_;
      if (text.empty() || text.front() == '#') continue;
      Line& line = lines_.emplace_back(Line{text, lines_taken_, text.size() == left});
      line.spelled = spelled_series(text);
      line.spelling = spelling_of(line.spelled, context);
      line.is_plain = !line.cut_off &&
                      parse_sample_value(text.substr(line.spelled.size()), line.sample).empty();
    }
  }

  void parse(const Line& raw) {
    const std::string_view line = text::trim(text::clean_line(raw.text, scratch_));
    if (line.empty() || line.front() == '#') return;
    std::string_view rest = line;
    SampleValue sample;
    std::string_view problem = series_.take_from(rest);
    if (problem.empty()) problem = parse_sample_value(rest, sample);
    // A last line with no end is whole if its timestamp is as long as the one before.
    if (raw.cut_off && problem.empty() && sample.timestamp_chars < timestamp_chars_)
      problem = "the answer is truncated";
    if (!problem.empty()) return complain(raw, fmt::format("{}: {}", problem, text::excerpt(line)));
    if (raw.cut_off && sample.timestamp_chars == 0)
      complain(raw, "the answer has no final line end; if it is truncated, this value is wrong");

    const SeriesId series = sink_.series(series_.name(), all_labels());
    if (line.substr(0, line.size() - rest.size()) == raw.spelled)
      sink_.remember(raw.spelling, series);
    if (series != kUnwantedSeries) sink_.sample(series, time_of(sample), sample.value);
    note(sample);
  }

  const std::vector<Label>& all_labels() {
    if (!node_name_.empty() && host_in_labels(series_).empty())
      series_.add_label("__host_hint__", node_name_);
    labels_ = series_.labels();
    // A scrape has no path that could name its host.
    std::erase_if(labels_, [](const Label& label) {
      return label.name == "__file__" || label.name == "__folder__";
    });
    for (const auto& [name, value] : target_labels_) {
      if (std::ranges::count(labels_, name, &Label::name) == 0) labels_.push_back({name, value});
    }
    return labels_;
  }

  [[nodiscard]] int64_t time_of(const SampleValue& sample) const {
    return sample.unix_millis == kNoTimestamp ? unix_millis_ : sample.unix_millis;
  }

  void note(const SampleValue& sample) {
    has_samples_ = true;
    timestamp_chars_ = sample.timestamp_chars;
  }

  void complain(const Line& line, std::string_view problem) {
    if (problem_.empty()) problem_ = fmt::format("line {}: {}", line.number, problem);
  }

  const LabelSet& target_labels_;
  int64_t unix_millis_;
  Sink& sink_;
  std::string node_name_;
  SeriesText series_;
  std::vector<Label> labels_;
  std::string scratch_;
  std::vector<Line> lines_;
  size_t lines_taken_ = 0;
  size_t timestamp_chars_ = 0;
  bool has_samples_ = false;
  std::string problem_;
};

}  // namespace

std::string read_page(std::string_view page, const LabelSet& labels, int64_t unix_millis,
                      Sink& sink) {
  return PageReader(labels, unix_millis, sink).read(page);
}

}  // namespace yg::remote
