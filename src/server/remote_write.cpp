#include "server/remote_write.h"

#include <fmt/core.h>
#include <snappy.h>

#include <optional>
#include <protozero/pbf_reader.hpp>
#include <stdexcept>
#include <tuple>
#include <utility>
#include <vector>

#include "model/error.h"
#include "model/spelling.h"

namespace yg {
namespace {

using protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

constexpr size_t kMostLabels = 1000;
// The numbers of fields, from the two specifications.
constexpr uint32_t kSeriesOfVersion1 = 1;
constexpr uint32_t kSymbols = 4;
constexpr uint32_t kSeriesOfVersion2 = 5;
constexpr uint32_t kLabels = 1;
constexpr uint32_t kSamples = 2;

std::string_view text_of(pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

bool is_bytes(const pbf_reader& reader, uint32_t field) {
  return reader.tag() == field && reader.wire_type() == Wire::length_delimited;
}

class WriteReader {
 public:
  WriteReader(WriteVersion version, Sink& sink)
      : second_(version == WriteVersion::k2), sink_(sink) {}

  WriteCounts read(std::string_view message) && {
    if (second_) read_symbols(message);
    pbf_reader request(message.data(), message.size());
    // Some at a time, so that the sink's searches of memory follow closely on each other and
    // overlap.
    constexpr size_t kSeriesAtOnce = 64;
    std::vector<Spelt> pending;
    for (bool more = true; more;) {
      more = next_series(request);
      if (more) pending.push_back(spelt(request.get_message()));
      if (more && pending.size() < kSeriesAtOnce) continue;
      for (const Spelt& series : pending) {
        if (series.is_plain && sink_.recall(*series.spelling, series.millis, series.value)) {
          ++counts_.samples;
        } else {
          read_series(series);
        }
      }
      pending.clear();
    }
    return counts_;
  }

 private:
  struct Spelt {
    pbf_reader message;
    std::optional<Spelling> spelling;
    // It has a spelling, this one sample and nothing else, as nearly all have.
    bool is_plain = false;
    int64_t millis = 0;
    double value = 0;
  };

  // They may come after the series that use them.
  void read_symbols(std::string_view message) {
    pbf_reader request(message.data(), message.size());
    while (request.next(kSymbols, Wire::length_delimited)) {
      symbols_.push_back(text_of(request));
      symbol_spellings_.push_back(spelling_of(symbols_.back(), 0));
    }
  }

  bool next_series(pbf_reader& request) const {
    for (; request.next(); request.skip()) {
      if (is_bytes(request, second_ ? kSeriesOfVersion2 : kSeriesOfVersion1)) return true;
      if (is_bytes(request, second_ ? kSeriesOfVersion1 : kSeriesOfVersion2)) {
        throw InputError(
            fmt::format("the body is remote write {}, which its Content-Type does not say",
                        second_ ? "1.0" : "2.0"));
      }
    }
    return false;
  }

  void add_label(Label label) {
    if (label.name == "__name__") {
      name_ = label.value;
    } else if (label.name.empty() || labels_.size() == kMostLabels) {
      valid_ = false;
    } else {
      labels_.push_back(label);
    }
  }

  void read_label(pbf_reader fields) {
    Label label;
    while (fields.next()) {
      if (is_bytes(fields, 1)) {
        label.name = text_of(fields);
      } else if (is_bytes(fields, 2)) {
        label.value = text_of(fields);
      } else {
        fields.skip();
      }
    }
    add_label(label);
  }

  // They come in pairs: a name, then its value.
  void add_reference(uint32_t symbol) {
    if (symbol >= symbols_.size()) {
      valid_ = false;
    } else if (pending_name_ == nullptr) {
      pending_name_ = &symbols_[symbol];
    } else {
      add_label({*pending_name_, symbols_[symbol]});
      pending_name_ = nullptr;
    }
  }

  void read_labels(pbf_reader series) {
    name_ = {};
    labels_.clear();
    valid_ = true;
    pending_name_ = nullptr;
    while (series.next(kLabels)) {
      if (is_bytes(series, kLabels) && !second_) {
        read_label(series.get_message());
      } else if (is_bytes(series, kLabels)) {
        for (const uint32_t symbol : series.get_packed_uint32()) add_reference(symbol);
      } else if (second_ && series.wire_type() == Wire::varint) {
        add_reference(series.get_uint32());
      } else {
        series.skip();
      }
    }
  }

  Spelt spelt(const pbf_reader& message) {
    constexpr char kLabelKey = kLabels << 3 | 2;
    constexpr char kSampleKey = kSamples << 3 | 2;
    constexpr uint64_t kContext = 0x7772697465;
    Spelt series{message};
    // Every sender writes the labels together at the start.
    const char* const start = message.data().data();
    const char* const end = start + message.length();
    const char* next = start;
    while (end - next >= 2 && next[0] == kLabelKey) {
      ++next;
      const uint64_t size = protozero::decode_varint(&next, end);
      if (size > static_cast<uint64_t>(end - next)) throw protozero::end_of_buffer_exception();
      next += size;
    }
    pbf_reader rest(next, static_cast<size_t>(end - next));
    if (rest && *next == kSampleKey) {
      rest.next();
      std::tie(series.millis, series.value) = read_sample(rest.get_message());
      series.is_plain = !rest && series.millis != kNoTimestamp;
    }
    if (!rest.next(kLabels))
      series.spelling =
          second_ ? spelling_of_references(message) : spelling_of({start, next}, kContext);
    series.is_plain = series.is_plain && series.spelling;
    return series;
  }

  [[nodiscard]] std::optional<Spelling> spelling_of_references(pbf_reader series) {
    constexpr uint64_t kContext = 0x7772697466;
    if (!series.next(kLabels) || !is_bytes(series, kLabels)) return std::nullopt;
    hashes_.clear();
    for (const uint32_t symbol : series.get_packed_uint32()) {
      if (symbol >= symbols_.size()) return std::nullopt;
      hashes_.push_back(symbol_spellings_[symbol]);
    }
    if (series.next(kLabels)) return std::nullopt;
    return spelling_of(
        {reinterpret_cast<const char*>(hashes_.data()), hashes_.size() * sizeof(Spelling)},
        kContext);
  }

  static std::pair<int64_t, double> read_sample(pbf_reader fields) {
    double value = 0;
    int64_t millis = 0;
    while (fields.next()) {
      if (fields.tag() == 1 && fields.wire_type() == Wire::fixed64) {
        value = fields.get_double();
      } else if (fields.tag() == 2 && fields.wire_type() == Wire::varint) {
        millis = fields.get_int64();
      } else {
        fields.skip();
      }
    }
    return {millis, value};
  }

  // Nothing for labels that are wrong.
  std::optional<SeriesId> announce(pbf_reader series, std::optional<Spelling> spelling) {
    read_labels(series);
    if (!valid_ || name_.empty() || pending_name_ != nullptr) {
      ++counts_.invalid_series;
      return std::nullopt;
    }
    const SeriesId id = sink_.series(name_, labels_);
    if (spelling) sink_.remember(*spelling, id);
    return id;
  }

  void read_series(const Spelt& one) {
    const pbf_reader& series = one.message;
    const std::optional<Spelling>& spelling = one.spelling;
    pbf_reader fields = series;
    std::optional<SeriesId> id;
    WriteCounts own;
    bool recalled = false;
    while (fields.next()) {
      own.histograms += is_bytes(fields, second_ ? 3 : 4) ? 1 : 0;
      own.exemplars += is_bytes(fields, second_ ? 4 : 3) ? 1 : 0;
      if (!is_bytes(fields, kSamples)) {
        fields.skip();
        continue;
      }
      ++own.samples;
      const auto [millis, value] = read_sample(fields.get_message());
      if (millis == kNoTimestamp) continue;
      if (!id && spelling && sink_.recall(*spelling, millis, value)) {
        recalled = true;
        continue;
      }
      if (!id) id = announce(series, spelling);
      if (!id) return;
      if (*id != kUnwantedSeries) sink_.sample(*id, millis, value);
    }
    if (!id && !recalled && !announce(series, spelling)) return;
    counts_.samples += own.samples;
    counts_.histograms += own.histograms;
    counts_.exemplars += own.exemplars;
  }

  bool second_;
  Sink& sink_;
  WriteCounts counts_;
  std::vector<std::string_view> symbols_;
  std::vector<Spelling> symbol_spellings_;
  // Of the series at hand.
  std::vector<Spelling> hashes_;
  std::string_view name_;
  std::vector<Label> labels_;
  const std::string_view* pending_name_ = nullptr;
  bool valid_ = true;
};

}  // namespace

WriteMessage decompress_write(std::string_view body, size_t most_bytes) {
  size_t size = 0;
  const bool sized = snappy::GetUncompressedLength(body.data(), body.size(), &size);
  if (sized && size > most_bytes) {
    throw std::length_error(fmt::format(
        "the body says that it decompresses to {} bytes, and may to {} at most", size, most_bytes));
  }
  // A few bytes can claim any size, but three give 64 at most.
  constexpr size_t kMostGrowth = 22;
  if (sized && size / kMostGrowth <= body.size()) {
    WriteMessage message{std::make_unique_for_overwrite<char[]>(size), size};
    if (snappy::RawUncompress(body.data(), body.size(), message.bytes.get())) return message;
  }
  throw InputError("the body is not in Snappy's block format");
}

WriteCounts read_write_request(std::string_view message, WriteVersion version, Sink& sink) {
  try {
    return WriteReader(version, sink).read(message);
  } catch (const protozero::exception& error) {
    throw InputError(fmt::format("the body is no remote write request: {}", error.what()));
  }
}

}  // namespace yg
