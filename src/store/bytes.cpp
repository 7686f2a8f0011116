#include "store/bytes.h"

#include <zstd.h>

#include <bit>
#include <boost/container/static_vector.hpp>
#include <cstring>
#include <memory>
#include <mutex>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include "store/store_error.h"

namespace yg {
namespace {

static_assert(std::endian::native == std::endian::little,
              "doubles are stored as they are in memory");

constexpr uint64_t kLargestFrame = uint64_t{1} << 30;

// A context takes up to a megabyte, so threads, of which each connection has one, share a few.
class Compressor {
 public:
  Compressor() {
    const std::scoped_lock lock(spares().mutex);
    if (spares().contexts.empty()) return;
    context_ = std::move(spares().contexts.back());
    spares().contexts.pop_back();
  }
  Compressor(const Compressor&) = delete;
  Compressor& operator=(const Compressor&) = delete;
  ~Compressor() {
    const std::scoped_lock lock(spares().mutex);
    if (context_ && spares().contexts.size() < spares().contexts.capacity())
      spares().contexts.push_back(std::move(context_));
  }

  ZSTD_CCtx* context() {
    if (!context_) context_.reset(ZSTD_createCCtx());
    if (!context_) throw std::bad_alloc();
    return context_.get();
  }

 private:
  using Context = std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)>;
  struct Spares {
    std::mutex mutex;
    boost::container::static_vector<Context, 4> contexts;
  };
  static Spares& spares() {
    static Spares all;
    return all;
  }

  Context context_{nullptr, ZSTD_freeCCtx};
};

}  // namespace

void put_count(std::string& out, uint64_t count) { protozero::add_varint_to_buffer(&out, count); }

void put_signed(std::string& out, int64_t value) {
  put_count(out, protozero::encode_zigzag64(value));
}

void put_double(std::string& out, double value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void put_text(std::string& out, std::string_view text) {
  put_count(out, text.size());
  out += text;
}

uint64_t ByteReader::count() {
  const char* next = rest_.data();
  try {
    const uint64_t value = protozero::decode_varint(&next, next + rest_.size());
    rest_.remove_prefix(static_cast<size_t>(next - rest_.data()));
    return value;
  } catch (const protozero::exception&) {
    throw StoreError("it ends within a number");
  }
}

int64_t ByteReader::signed_number() { return protozero::decode_zigzag64(count()); }

double ByteReader::real() {
  double value = 0;
  std::memcpy(&value, take(sizeof value).data(), sizeof value);
  return value;
}

std::string_view ByteReader::take(uint64_t size) {
  if (size > rest_.size()) throw StoreError("it ends early");
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

std::string compressed(std::string_view bytes, int level) {
  if (bytes.size() > kLargestFrame) throw StoreError("one write may hold 1 GiB at most");
  Compressor compressor;
  ZSTD_CCtx* const context = compressor.context();
  ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size =
      ZSTD_compress2(context, frame.data(), frame.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw StoreError(ZSTD_getErrorName(size));
  frame.resize(size);
  return frame;
}

std::string decompressed(std::string_view frame) {
  thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                                ZSTD_freeDCtx);
  const uint64_t expected = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (expected > kLargestFrame) throw StoreError("a frame's header is wrong");
  std::string bytes(expected, '\0');
  const size_t size =
      ZSTD_decompressDCtx(context.get(), bytes.data(), bytes.size(), frame.data(), frame.size());
  if (ZSTD_isError(size) != 0) throw StoreError(ZSTD_getErrorName(size));
  return bytes;
}

}  // namespace yg
