#include <algorithm>
#include <array>
#include <map>

#include "formats/gpu/gpu_tools.h"
#include "formats/metrics/readings.h"
#include "formats/text/host_documents.h"
#include "formats/text/json.h"
#include "formats/text/launcher_prefix.h"
#include "formats/text/numbers.h"
#include "formats/text/strings.h"

namespace yg {
namespace {

// The metrics are those of AMD's exporter.
struct RocmField {
  // In lower case, since releases differ in it.
  std::string_view key_start;
  std::string_view metric;
  double scale = 1;
};

constexpr auto kRocmFields = std::to_array<RocmField>({
    {"temperature (sensor edge)", "gpu_edge_temperature"},
    {"temperature (sensor junction)", "gpu_junction_temperature"},
    {"temperature (sensor memory)", "gpu_memory_temperature"},
    {"temperature (sensor hbm", "gpu_hbm_temperature"},
    {"sclk clock", "gpu_clock"},
    {"average graphics package power", "gpu_average_package_power"},
    {"current socket graphics package power", "gpu_package_power"},
    {"max graphics package power", "gpu_power_cap"},
    {"gpu use (%)", "gpu_gfx_activity"},
    {"vram total used memory (b)", "gpu_used_vram", 1.0 / (1 << 20)},
    {"pcie replay count", "pcie_replay_count"},
});

// By index, then by key.
using RocmCards = std::map<int, std::map<std::string, std::string>>;

RocmCards rocm_cards_in_json(std::string json) {
  RocmCards cards;
  const text::JsonDocument document(std::move(json));
  for (const text::Json& root : document.roots()) {
    for (const text::Json& card : root.members()) {
      std::string_view name = card.key();
      const auto index = text::take(name, "card") ? text::to_integer(name) : std::nullopt;
      if (!index) continue;
      auto& fields = cards[*index];
      for (const text::Json& field : card.members())
        fields[text::lower(field.key())] = field.text();
    }
  }
  return cards;
}

// "GPU[0]\t\t: Temperature (Sensor edge) (C): 31.0".
RocmCards rocm_cards_in_text(std::string_view rest) {
  RocmCards cards;
  for (; !rest.empty(); rest = text::after(rest, "\n")) {
    std::string_view line = text::trim(text::before(rest, "\n"));
    const auto index = text::take(line, "GPU[") ? text::take_integer(line) : std::nullopt;
    if (!index) continue;
    line = text::trim(text::after(line, ":"));
    cards[*index][text::lower(text::before(line, ":"))] = text::trim(text::after(line, ":"));
  }
  return cards;
}

// "device,Temperature (Sensor edge) (C)", and "card0,31.0" under it.
bool is_rocm_csv_header(std::string_view line) {
  return line.starts_with("device,") &&
         std::ranges::any_of(kRocmFields, [&](const RocmField& field) {
           return text::contains(text::lower(line), field.key_start);
         });
}

RocmCards rocm_cards_in_csv(std::string_view text) {
  RocmCards cards;
  std::vector<std::string_view> keys;
  for (std::string_view line : text::split(text, "\n")) {
    if (is_rocm_csv_header(line)) keys = text::split(line, ",");
    const auto index = text::take(line, "card") ? text::take_integer(line) : std::nullopt;
    const auto values = text::split(line, ",");
    if (!index || values.size() != keys.size()) continue;
    auto& fields = cards[*index];
    for (size_t i = 1; i < keys.size(); ++i) fields[text::lower(keys[i])] = values[i];
  }
  return cards;
}

bool is_rocm_table_header(std::string_view line) {
  return text::contains(line, " SCLK ") && text::contains(line, " PwrCap ") &&
         line.ends_with("GPU%");
}

// What rocm-smi prints with no option. Cells hold spaces, and the columns at the left differ by
// release, so the temperature is found by its unit and the rest from the right.
RocmCards rocm_cards_in_table(std::string_view text) {
  // SCLK, MCLK, Fan, Perf, PwrCap, VRAM% and GPU%.
  constexpr std::ptrdiff_t kLastColumns = 7;
  const std::string sensor = text::contains(text, "(Junction)") ? "junction" : "edge";
  RocmCards cards;
  for (const std::string_view line : text::split(text, "\n")) {
    const auto cells = text::words(line);
    const auto index = std::ssize(cells) > kLastColumns ? text::to_integer(cells[0]) : std::nullopt;
    if (!index || !line.ends_with('%')) continue;
    auto& fields = cards[*index];
    const auto last = cells.end() - kLastColumns;
    fields["sclk clock"] = '(' + std::string(last[0]);
    fields["max graphics package power"] = last[4];
    fields["gpu use (%)"] = cells.back();
    for (auto cell = cells.begin(); cell != last; ++cell) {
      if (!text::contains(*cell, ".")) continue;
      if (cell->ends_with('W')) fields["average graphics package power"] = *cell;
      if (cell->ends_with('c') || cell->ends_with('C'))
        fields["temperature (sensor " + sensor + ")"] = *cell;
    }
  }
  return cards;
}

RocmCards rocm_cards_in(std::string output) {
  if (text::contains(output, "\"card")) return rocm_cards_in_json(std::move(output));
  RocmCards cards = rocm_cards_in_csv(output);
  if (text::contains(output, " PwrCap ")) cards.merge(rocm_cards_in_table(output));
  for (auto& [index, fields] : rocm_cards_in_text(output)) cards[index].merge(fields);
  return cards;
}

std::optional<double> rocm_value(const RocmField& field, std::string_view text) {
  // A clock is "(300Mhz)", after its level or without it.
  if (field.metric == "gpu_clock") text = text::after(text, "(");
  const auto value = text::take_number(text);
  return value ? std::optional(*value * field.scale) : std::nullopt;
}

}  // namespace

int sniff_rocm_smi(const Head& head) {
  if (text::opens_document(head, "{") && text::contains(head.bytes, "\"card")) {
    for (const std::string_view key :
         {"\"GPU ID\"", "\"Device ID\"", "\"PCI Bus\"", "\"GPU use (%)\"", "\"Temperature (Sensor",
          "Graphics Package Power", "\"sclk clock"}) {
      if (text::contains(head.bytes, key)) return score::kCertain;
    }
  }
  constexpr size_t kLinesToTry = 20;
  const auto top = head.lines.first(std::min(head.lines.size(), kLinesToTry));
  const bool fits = std::ranges::any_of(top, [](std::string_view line) {
    text::take_launcher_prefix(line);
    if (is_rocm_table_header(line) || is_rocm_csv_header(line)) return true;
    return text::take(line, "GPU[") && text::take_integer(line) && text::take(line, "]") &&
           text::trim_left(line).starts_with(':');
  });
  return fits ? score::kLikely : score::kNo;
}

void read_rocm_smi(ByteStream& stream, ReadContext& context) {
  Readings readings(context);
  uint64_t gpus = 0;
  const auto read = [&](std::string_view host, std::string output) {
    RocmCards cards = rocm_cards_in(std::move(output));
    gpus += cards.size();
    for (auto& [index, fields] : cards) {
      const std::string id = std::to_string(index);
      const Readings::Device card{
          host, {{"gpu_id", id}, {"pci_bus_id", fields["pci bus"]}, {"clock_type", "system"}}};
      readings.add(card, "gpu_listed", 1);
      for (const auto& [key, value] : fields) {
        for (const RocmField& field : kRocmFields) {
          if (key.starts_with(field.key_start))
            readings.add(card, field.metric, rocm_value(field, value));
        }
      }
    }
  };
  text::each_host_document(stream, context, text::JsonDocument::kMaxBytes, read);
  readings.finish();
  context.counts().gpus = gpus;
}

}  // namespace yg
