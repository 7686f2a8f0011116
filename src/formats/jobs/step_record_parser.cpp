#include "formats/jobs/step_record_parser.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "formats/jobs/step_length.h"
#include "formats/text/numbers.h"
#include "formats/text/strings.h"
#include "formats/text/unix_time.h"

namespace yg {
namespace {

static_assert(StepRecordParser::kPadding >= simdjson::SIMDJSON_PADDING);

struct StepKey {
  enum class Type : uint8_t { kIgnored, kStep, kTime, kLength, kAmount, kIndex, kText };
  std::string_view name;
  Type type = Type::kIgnored;
  // Whichever fits the type.
  double StepRecord::* amount = nullptr;
  std::optional<int> StepRecord::* index = nullptr;
  std::string_view StepRecord::* text = nullptr;
};

const StepKey& step_key_named(std::string_view name) {
  using enum StepKey::Type;
  static constexpr StepKey kUnknown;
  static constexpr auto kKeys = std::to_array<StepKey>({
      {"step", kStep},
      {"time", kTime},
      {"step_s", kLength},
      {"compute_s", kAmount, &StepRecord::compute_s},
      {"comm_s", kAmount, &StepRecord::comm_s},
      {"data_s", kAmount, &StepRecord::data_s},
      {"checkpoint_s", kAmount, &StepRecord::checkpoint_s},
      {"tokens", kAmount, &StepRecord::work},
      {"gc_s", kAmount, &StepRecord::gc_s},
      {"flops", kAmount, &StepRecord::flops},
      {.name = "rank", .type = kIndex, .index = &StepRecord::rank},
      {.name = "world_size", .type = kIndex, .index = &StepRecord::world_size},
      {.name = "gpu", .type = kIndex, .index = &StepRecord::gpu},
      {.name = "stage", .type = kIndex, .index = &StepRecord::stage},
      {.name = "attempt", .type = kIndex, .index = &StepRecord::attempt},
      {.name = "job", .type = kText, .text = &StepRecord::job},
      {.name = "host", .type = kText, .text = &StepRecord::host},
      {.name = "gpu_uuid", .type = kText, .text = &StepRecord::gpu_uuid},
      {.name = "checkpoint_path", .type = kText, .text = &StepRecord::checkpoint_path},
  });
  const auto* const key = std::ranges::find(kKeys, name, &StepKey::name);
  return key == kKeys.end() ? kUnknown : *key;
}

bool is_whole_up_to(double value, double most) {
  return value >= 0 && value <= most && value == static_cast<double>(static_cast<int64_t>(value));
}

// Returns what the value should have been, or nothing.
std::string_view set_step_number(const StepKey& key, double value, StepRecord& record) {
  // Far above any cluster, and low enough that a table by rank stays small.
  constexpr double kMaxIndex = 10'000'000;
  switch (key.type) {
    case StepKey::Type::kStep:
      if (!is_whole_up_to(value, 1e15)) return "a whole number from 0";
      record.step = static_cast<int64_t>(value);
      return {};
    case StepKey::Type::kTime:
      record.time = value < 1e11 ? value : text::unix_millis_by_size(value).value_or(-1) / 1e3;
      return record.time >= 0 ? "" : "Unix seconds";
    case StepKey::Type::kLength:
      record.step_s = value;
      return value >= 0 && value <= kLongestStepSeconds ? "" : kStepSecondsWanted;
    case StepKey::Type::kAmount:
      // A part that is found by subtraction can come out a hair below zero.
      record.*key.amount = std::max(value, 0.0);
      return std::isfinite(value) ? "" : "a number";
    case StepKey::Type::kIndex:
      // This is how PyTorch says "none".
      if (value == -1) return {};
      if (!is_whole_up_to(value, kMaxIndex)) return "a whole number from 0 to 10,000,000";
      record.*key.index = static_cast<int>(value);
      return {};
    default:
      return {};
  }
}

}  // namespace

class StepRecordParser::Impl {
 public:
  explicit Impl(TimeZone zone) : zone_(std::move(zone)) {}

  std::string parse(std::string_view line, StepRecord& record) {
    const auto invalid = [&] { return "not a JSON object on one line: " + text::excerpt(line); };
    simdjson::ondemand::document document;
    simdjson::ondemand::object object;
    if (parser_.iterate(line.data(), line.size(), line.size() + kPadding).get(document) ||
        document.get_object().get(object)) {
      return invalid();
    }
    record.step = -1;
    size_t position = 0;
    for (auto entry : object) {
      simdjson::ondemand::field field;
      if (std::move(entry).get(field)) return invalid();
      const StepKey& key = key_at(position++, {field.key().raw(), line.end()});
      if (key.type == StepKey::Type::kIgnored) continue;
      double number = 0;
      if (key.type != StepKey::Type::kText && !field.value().get_double().get(number)) {
        if (const auto wanted = set_step_number(key, number, record); !wanted.empty()) {
          return fmt::format("'{}' is {}, not {}", key.name, number, wanted);
        }
      } else if (!set_from_text(key, field.value(), record)) {
        return std::move(problem_);
      }
    }
    // Where nothing follows the object, there is no current location.
    if (document.current_location().error() == simdjson::SUCCESS) {
      return "there is more after the record; write one record a line";
    }
    if (record.step < 0) return "the record has no 'step'";
    if (std::isnan(record.time)) return "the record has no 'time'";
    return std::isnan(record.step_s) ? "the record has no 'step_s'" : "";
  }

 private:
  // A file's records nearly always have their keys in one order, so the last line tells which
  // comes next. `rest` starts after the key's opening quote.
  const StepKey& key_at(size_t position, std::string_view rest) {
    if (position == order_.size()) order_.emplace_back();
    auto& [quoted, key] = order_[position];
    if (key == nullptr || !rest.starts_with(quoted)) {
      const std::string_view name = text::before(rest, "\"");
      quoted.assign(name).push_back('"');
      key = &step_key_named(name);
    }
    return *key;
  }

  // So that "3" serves for 3 and 48213 for "48213", and Python's NaN, which is not JSON, for null.
  bool set_from_text(const StepKey& key, simdjson::ondemand::value& json, StepRecord& record) {
    std::string_view value = text::trim(json.raw_json_token());
    std::string_view wanted;
    if (value.starts_with('"')) {
      if (!text::contains(value, "\\")) {
        value = value.substr(1, value.size() - 2);
      } else if (json.get_string().get(value)) {
        wanted = "a JSON string";
      }
    } else if (value == "null" || value == "NaN") {
      return true;
    } else if (value == "{" || value == "[") {
      wanted = "a single value";
    }
    if (wanted.empty() && key.type == StepKey::Type::kText) {
      record.*key.text = value;
    } else if (wanted.empty() && !value.empty()) {
      auto number = text::to_number(value);
      if (!number && key.type == StepKey::Type::kTime) number = parse_timestamp(value, zone_);
      wanted = set_step_number(key, number.value_or(kNoValue), record);
    }
    if (wanted.empty()) return true;
    problem_ = fmt::format("'{}' is {}, not {}", key.name, text::excerpt(value), wanted);
    return false;
  }

  TimeZone zone_;
  simdjson::ondemand::parser parser_;
  std::vector<std::pair<std::string, const StepKey*>> order_;
  std::string problem_;
};

StepRecordParser::StepRecordParser(const TimeZone& zone) : impl_(std::make_unique<Impl>(zone)) {}

StepRecordParser::~StepRecordParser() = default;

std::string StepRecordParser::parse(std::string_view line, StepRecord& record) {
  return impl_->parse(line, record);
}

}  // namespace yg
