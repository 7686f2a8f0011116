#include "load/write_request.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <protozero/pbf_writer.hpp>

#include "formats/metrics/sample_line.h"

namespace yg::load {
namespace {

void append_label(std::string& bytes, const Label& label) {
  protozero::pbf_writer series(bytes);
  protozero::pbf_writer fields(series, 1);
  fields.add_string(1, label.name.data(), label.name.size());
  fields.add_string(2, label.value.data(), label.value.size());
}

}  // namespace

WriteEncoder::WriteEncoder(const Recording& recording) {
  constexpr std::string_view kName = "__name__";
  for (const std::string& metric : recording.metrics())
    append_label(names_.emplace_back(), {kName, metric});
  SeriesText parsed;
  for (const Target& target : recording.targets()) {
    std::vector<Labels>& encoded = labels_.emplace_back();
    for (const std::string& set : target.label_sets) {
      const std::string text = fmt::format(
          R"(any{{{}instance="{}",job="exporters",cluster="training"}})", set, target.instance);
      std::string_view line = text;
      parsed.take_from(line);
      std::vector<Label> labels = parsed.labels();
      std::ranges::sort(labels, {}, &Label::name);
      Labels& halves = encoded.emplace_back();
      for (const Label& label : labels)
        append_label(label.name < kName ? halves.before_name : halves.after_name, label);
    }
  }
}

// By hand, since a writer of nested messages would take most of the generator's time.
void WriteEncoder::append(std::string& request, size_t target, const Target::Series& series,
                          int64_t unix_millis, double value) const {
  constexpr char kSeriesTag = 0x0a;
  constexpr char kSampleTag = 0x12;
  constexpr char kValueTag = 0x09;
  constexpr char kTimeTag = 0x10;
  std::array<char, 32> sample{kSampleTag};
  char* end = &sample[2];
  // Protobuf leaves a zero out.
  if (value != 0) {
    *end++ = kValueTag;
    std::memcpy(end, &value, sizeof value);
    end += sizeof value;
  }
  *end++ = kTimeTag;
  end += protozero::add_varint_to_buffer(end, unix_millis);
  const size_t sample_size = end - sample.data();
  sample[1] = static_cast<char>(sample_size - 2);

  const auto& [before, after] = labels_[target][series.labels];
  const std::string& name = names_[series.metric];
  request += kSeriesTag;
  protozero::add_varint_to_buffer(&request,
                                  before.size() + name.size() + after.size() + sample_size);
  request.append(before).append(name).append(after).append(sample.data(), sample_size);
}

}  // namespace yg::load
