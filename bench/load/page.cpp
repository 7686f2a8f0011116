#include "load/page.h"

#include <fmt/format.h>
#include <isa-l/igzip_lib.h>

#include <cmath>
#include <stdexcept>

#include "sim/output/output_file.h"

namespace yg::load {

std::string page_of(const Recording& recording, const Target& target, int scrape) {
  fmt::memory_buffer page;
  const auto write = [&](std::string_view text) { page.append(text); };
  int family = -1;
  for (const Target::Series& series : target.series) {
    const std::string& name = recording.metrics()[series.metric];
    const double value = target.value(series, scrape);
    // `up` is the scraper's own.
    if (name == "up" || std::isnan(value)) continue;
    if (series.metric != family) {
      family = series.metric;
      fmt::format_to(fmt::appender(page), "# HELP {0} A simulated reading.\n# TYPE {0} {1}\n", name,
                     name.ends_with("_total") ? "counter" : "gauge");
    }
    write(name);
    if (const std::string_view labels = target.label_sets[series.labels]; !labels.empty()) {
      write("{");
      write(labels.substr(0, labels.size() - 1));
      write("}");
    }
    write(" ");
    sim::append_number(page, value, series.decimals);
    write("\n");
  }
  return fmt::to_string(page);
}

std::string gzipped(std::string text) {
  constexpr size_t kRoomForHeaders = 1024;
  std::vector<uint8_t> scratch(ISAL_DEF_LVL2_DEFAULT);
  std::string packed(text.size() + kRoomForHeaders, '\0');
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_stateless_init(stream.get());
  stream->gzip_flag = IGZIP_GZIP;
  stream->level = 2;
  stream->level_buf = scratch.data();
  stream->level_buf_size = scratch.size();
  stream->next_in = reinterpret_cast<uint8_t*>(text.data());
  stream->avail_in = text.size();
  stream->next_out = reinterpret_cast<uint8_t*>(packed.data());
  stream->avail_out = packed.size();
  stream->end_of_stream = 1;
  if (isal_deflate_stateless(stream.get()) != COMP_OK) throw std::runtime_error("cannot gzip");
  packed.resize(stream->total_out);
  return packed;
}

}  // namespace yg::load
