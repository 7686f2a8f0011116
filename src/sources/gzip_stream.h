#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "sources/expansion_budget.h"
#include "sources/source_stream.h"

struct inflate_state;

namespace yg {

inline bool is_gzip(std::string_view start) { return start.starts_with("\x1f\x8b"); }

// Inflates every member of a gzip stream, and checks their CRCs.
class GzipStream final : public SourceStream {
 public:
  GzipStream(ByteStream& source, ExpansionBudget& budget);
  ~GzipStream() override;
  size_t read(std::span<char> buffer) override;

 private:
  using Input = std::array<char, size_t{64} << 10>;

  bool refill();
  bool start_next_member();

  ByteStream& source_;
  ExpansionBudget& budget_;
  // Neither is zeroed, since each scrape makes them anew.
  std::unique_ptr<inflate_state> state_;
  std::unique_ptr<Input> input_;
  bool finished_ = false;
};

}  // namespace yg
