#include "formats/storage/smart.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/metrics/readings.h"
#include "formats/text/host_documents.h"
#include "formats/text/json.h"
#include "formats/text/numbers.h"
#include "formats/text/path_hints.h"
#include "formats/text/pattern_table.h"
#include "formats/text/strings.h"

namespace yg {
namespace {

// "nvme3n1" or "sdb", in a prompt, a heading or a file's name.
std::string drive_named_in(std::string_view text) {
  static constexpr std::array<std::string_view, 2> kPatterns = {
      R"((?P<drive>nvme\d+(?:n\d+)?))", R"((?:^|[^a-z])(?P<drive>sd[a-z]{1,2})(?:$|[^a-z]))"};
  static const text::PatternTable kTable(kPatterns);
  const auto match = kTable.match(text);
  return std::string(match ? match->group("drive") : "");
}

// The metrics are smartctl_exporter's.
class SmartReader {
 public:
  explicit SmartReader(ReadContext& context) : context_(context), readings_(context) {}

  void read(std::string_view host, std::string output) {
    host_ = host;
    drive_.clear();
    if (text::contains(output, "\"critical_warning\"") || text::contains(output, "\"smartctl\"")) {
      drive_ = drive_named_in(text::before(output, "{"));
      const text::JsonDocument document(std::move(output));
      for (const text::Json& root : document.roots()) read_json(root);
    } else {
      for (std::string_view rest = output; !rest.empty(); rest = text::after(rest, "\n")) {
        read_line(text::trim(text::before(rest, "\n")));
      }
    }
  }

  void finish() {
    readings_.finish();
    if (!has_health_) context_.warn("it has no health log; smartctl needs root and -a");
  }

 private:
  void read_json(const text::Json& root) {
    const text::Json& log = root["nvme_smart_health_information_log"];
    if (root["smartctl"].is_object()) drive_ = root["device"]["name"].text();
    add("smart_status", root["smart_status"]["passed"].number());
    add("temperature", root["temperature"]["current"].number());
    for (const text::Json& field : (log.is_object() ? log : root).members()) {
      // nvme-cli's verbose form spells out the bits beside the value.
      add_field(field.key(), (field.is_object() ? field["value"] : field).number());
    }
  }

  void read_line(std::string_view line) {
    if (line.starts_with("Smart Log for") || text::contains(line, "/dev/")) {
      drive_ = drive_named_in(line);
      return;
    }
    std::string key = text::lower(text::trim(text::before(line, ":")));
    std::ranges::replace(key, ' ', '_');
    std::string digits(text::trim(text::after(line, ":")));
    std::erase(digits, ',');
    std::string_view value = digits;
    if (text::contains(key, "overall-health")) {
      add("smart_status", value.starts_with("PASSED") ? 1 : 0);
    } else if (text::take(value, "0x")) {
      add_field(key, text::take_integer(value, 16));
    } else {
      const auto number = text::take_number(value);
      // nvme-cli follows the locale.
      const bool fahrenheit = number && text::take_word(value).ends_with('F');
      add_field(key, fahrenheit ? std::round((*number - 32) / 1.8) : number);
    }
  }

  void add_field(std::string_view key, std::optional<double> value) {
    constexpr double kKelvinAtZero = 273;
    if (key == "temperature") {
      // nvme-cli's JSON is in kelvins, and no drive works at 200 °C.
      add(key, value > 200 ? *value - kKelvinAtZero : value);
    } else if (key == "critical_warning") {
      add(key, value);
    } else if (key == "percent_used" || key == "percentage_used") {
      add("percentage_used", value);
    } else if (key == "media_errors" || key == "media_and_data_integrity_errors") {
      add("media_errors", value);
    }
  }

  void add(std::string_view name, std::optional<double> value) {
    if (!value) return;
    has_health_ = true;
    if (drive_.empty()) drive_ = drive_named_in(text::file_name(context_.path()));
    if (drive_.empty()) drive_ = text::file_stem(context_.path());
    readings_.add({host_, {{"device", drive_}}}, "smartctl_device_" + std::string(name), value);
  }

  ReadContext& context_;
  Readings readings_;
  std::string host_;
  std::string drive_;
  bool has_health_ = false;
};

}  // namespace

int sniff_smart(const Head& head) {
  const auto has = [&](std::string_view part) { return text::contains(head.bytes, part); };
  if (text::opens_document(head, "{") &&
      ((has("\"smartctl\"") && has("\"json_format_version\"")) ||
       (has("\"critical_warning\"") && has("\"avail_spare\"")))) {
    return score::kCertain;
  }
  constexpr size_t kLinesToTry = 12;
  const bool fits = std::ranges::any_of(head.lines.first(std::min(head.lines.size(), kLinesToTry)),
                                        [](std::string_view line) {
                                          return text::contains(line, "Smart Log for NVME") ||
                                                 text::contains(line, "www.smartmontools.org");
                                        });
  return fits ? score::kLikely : score::kNo;
}

void read_smart(ByteStream& stream, ReadContext& context) {
  SmartReader reader(context);
  text::each_host_document(
      stream, context, text::JsonDocument::kMaxBytes,
      [&](std::string_view host, std::string output) { reader.read(host, std::move(output)); });
  reader.finish();
}

}  // namespace yg
