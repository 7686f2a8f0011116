#pragma once

#include <fmt/format.h>

#include <cstdio>
#include <filesystem>
#include <iterator>
#include <memory>
#include <string_view>

namespace yg::sim {

// With this many decimals, at most six, and without trailing zeros. `value` is not negative.
void append_number(fmt::memory_buffer& text, double value, int decimals);

// A file written through a buffer of fixed size, and gzipped where its name ends in ".gz".
// Throws InputError where the system refuses. The file is whole only after close().
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view text) {
    text_.append(text);
    if (text_.size() >= kFlushBytes) flush(false);
  }

  template <typename... Values>
  void print(fmt::format_string<Values...> format, Values&&... values) {
    fmt::vformat_to(fmt::appender(text_), format, fmt::make_format_args(values...));
    if (text_.size() >= kFlushBytes) flush(false);
  }

  void write_number(double value, int decimals) { append_number(text_, value, decimals); }

  void close();

 private:
  static constexpr size_t kFlushBytes = size_t{256} * 1024;
  struct Deflater;

  void flush(bool last);
  void put(const void* bytes, size_t count);
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::unique_ptr<Deflater> deflater_;
  fmt::memory_buffer text_;
};

}  // namespace yg::sim
