#include "agent/packing.h"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>

namespace yg::agent {

std::string tar_of(std::span<const NamedBytes> members) {
  // More than a member's headers and padding, or the archive's end, take.
  constexpr size_t kFraming = 8192;
  size_t size = kFraming;
  for (const NamedBytes& member : members) size += member.bytes.size() + kFraming;
  std::string tar(size, '\0');
  const std::unique_ptr<archive, int (*)(archive*)> writer(archive_write_new(), archive_write_free);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  if (!writer || !entry) throw std::bad_alloc();
  // It takes names of any length and encoding.
  archive_write_set_format_gnutar(writer.get());
  archive_write_open_memory(writer.get(), tar.data(), tar.size(), &size);
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  for (const NamedBytes& member : members) {
    archive_entry_set_pathname(entry.get(), member.name.c_str());
    archive_entry_set_size(entry.get(), std::ssize(member.bytes));
    archive_write_header(writer.get(), entry.get());
    archive_write_data(writer.get(), member.bytes.data(), member.bytes.size());
  }
  archive_write_close(writer.get());
  tar.resize(size);
  return tar;
}

std::optional<std::string> gzip_of(const OpenFile& file, uint64_t size, size_t limit) {
  constexpr int kGzipWindow = 15 + 16;
  constexpr size_t kStride = size_t{64} << 10;
  z_stream stream{};
  if (deflateInit2(&stream, 1, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  std::string packed;
  // Pages that are never written cost nothing, and growing would hold two copies.
  packed.reserve(limit + 4 * kStride);
  std::array<char, 16384> block{};
  for (int status = Z_OK; status != Z_STREAM_END && packed.size() <= limit;) {
    std::string plain = file.read(std::min<uint64_t>(size, kStride));
    size -= plain.size();
    stream.next_in = reinterpret_cast<Bytef*>(plain.data());
    stream.avail_in = static_cast<uInt>(plain.size());
    do {
      stream.next_out = reinterpret_cast<Bytef*>(block.data());
      stream.avail_out = block.size();
      status = deflate(&stream, plain.empty() ? Z_FINISH : Z_NO_FLUSH);
      packed.append(block.data(), block.size() - stream.avail_out);
    } while (stream.avail_out == 0 && status != Z_STREAM_END);
  }
  deflateEnd(&stream);
  return packed.size() <= limit ? std::optional(std::move(packed)) : std::nullopt;
}

}  // namespace yg::agent
