#include "sim/output/output_file.h"

#include <isa-l/igzip_lib.h>

#include <array>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <utility>

#include "model/error.h"

namespace yg::sim {

void append_number(fmt::memory_buffer& text, double value, int decimals) {
  constexpr std::array<uint64_t, 7> kPowers = {1, 10, 100, 1000, 10000, 100000, 1000000};
  const uint64_t unit = kPowers.at(decimals);
  const auto scaled = static_cast<uint64_t>(std::llrint(value * static_cast<double>(unit)));
  const fmt::format_int whole(scaled / unit);
  text.append(whole.data(), whole.data() + whole.size());
  if (scaled % unit == 0) return;
  // A leading 1 keeps the zeros after the point.
  const fmt::format_int padded(unit + scaled % unit);
  const std::string_view fraction(padded.data() + 1, padded.size() - 1);
  text.push_back('.');
  text.append(fraction.substr(0, fraction.find_last_not_of('0') + 1));
}

struct OutputFile::Deflater {
  isal_zstream stream{};
  std::array<uint8_t, ISAL_DEF_LVL1_DEFAULT> scratch{};
  std::array<uint8_t, 65536> packed{};

  Deflater() {
    isal_deflate_init(&stream);
    stream.gzip_flag = IGZIP_GZIP;
    stream.level = 1;
    stream.level_buf = scratch.data();
    stream.level_buf_size = scratch.size();
  }
};

OutputFile::OutputFile(std::filesystem::path path)
    : path_(std::move(path)), file_(nullptr, std::fclose) {
  // Should this fail, opening the file says why.
  std::error_code ignored;
  std::filesystem::create_directories(path_.parent_path(), ignored);
  file_.reset(std::fopen(path_.c_str(), "wb"));
  if (!file_) fail();
  if (path_.extension() == ".gz") deflater_ = std::make_unique<Deflater>();
}

OutputFile::~OutputFile() = default;

void OutputFile::close() {
  flush(true);
  if (std::fclose(file_.release()) != 0) fail();
}

void OutputFile::flush(bool last) {
  if (!deflater_) {
    put(text_.data(), text_.size());
    text_.clear();
    return;
  }
  isal_zstream& stream = deflater_->stream;
  stream.next_in = reinterpret_cast<uint8_t*>(text_.data());
  stream.avail_in = text_.size();
  stream.end_of_stream = last ? 1 : 0;
  do {
    stream.next_out = deflater_->packed.data();
    stream.avail_out = deflater_->packed.size();
    if (isal_deflate(&stream) != COMP_OK) {
      throw InputError(fmt::format("cannot compress {}", path_.string()));
    }
    put(deflater_->packed.data(), deflater_->packed.size() - stream.avail_out);
  } while (stream.avail_in > 0 || (last && stream.internal_state.state != ZSTATE_END));
  text_.clear();
}

void OutputFile::put(const void* bytes, size_t count) {
  if (std::fwrite(bytes, 1, count, file_.get()) != count) fail();
}

void OutputFile::fail() const {
  throw InputError(fmt::format("cannot write {}: {}", path_.string(), std::strerror(errno)));
}

}  // namespace yg::sim
