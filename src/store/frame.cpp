#include "store/frame.h"

#include <vector>

#include "series/column.h"
#include "store/bytes.h"
#include "store/store_error.h"
#include "store/track.h"

namespace yg {
namespace {

constexpr int kFrameLevel = 3;
constexpr uint64_t kMostNumbersInPiece = uint64_t{1} << 28;

void read_column(ByteReader& in, std::span<double> values) {
  std::string_view rest = in.rest();
  if (!take_column(rest, values)) throw StoreError("a column is wrong");
  in.take(in.left() - rest.size());
}

}  // namespace

std::string pack_frame(std::span<const TrackPiece> pieces) {
  std::string out;
  put_count(out, pieces.size());
  for (const TrackPiece& piece : pieces) put_text(out, piece.key);
  std::vector<double> column;
  std::vector<double> times;
  for (const TrackPiece& piece : pieces) {
    const size_t width = row_width(piece.key);
    for (size_t place = 0; place < width; ++place) {
      column.clear();
      for (size_t at = place; at < piece.numbers.size(); at += width)
        column.push_back(piece.numbers[at]);
      if (place == 0) {
        // The series of one scrape share their times: a count of 0 stands for the last ones.
        put_count(out, column == times ? 0 : column.size());
        if (column == times) continue;
        times = column;
      }
      put_column(out, column);
    }
  }
  return compressed(out, kFrameLevel);
}

void unpack_frame(std::string_view frame, const PieceVisitor& visit) {
  const std::string bytes = decompressed(frame);
  ByteReader in(bytes);
  std::vector<std::string_view> keys;
  for (uint64_t left = in.count(); left > 0; --left) keys.push_back(in.text());
  std::vector<double> times;
  std::vector<double> column;
  std::vector<double> numbers;
  for (const std::string_view key : keys) {
    const size_t width = row_width(key);
    if (const uint64_t rows = in.count(); rows > 0) {
      if (rows > kMostNumbersInPiece / width) throw StoreError("a count of rows is wrong");
      // A column that varies takes a byte or more for each row. More rows than bytes are therefore
      // all alike, and one says as much.
      times.resize(rows > in.left() ? 1 : rows);
      read_column(in, times);
    }
    column = times;
    numbers.resize(times.size() * width);
    for (size_t place = 0; place < width; ++place) {
      if (place > 0) read_column(in, column);
      for (size_t row = 0; row < column.size(); ++row) numbers[row * width + place] = column[row];
    }
    visit({key, numbers});
  }
}

}  // namespace yg
