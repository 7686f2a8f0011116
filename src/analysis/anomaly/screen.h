#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "analysis/anomaly/anomaly.h"
#include "analysis/anomaly/norms.h"

namespace yg {

// Spares a check the entities of which it can be proved that the check finds nothing: by the bounds
// of their series, or by a few bits that one reading leaves. Whatever it lets through is judged in
// full, so no result depends on how much it can prove.
class Screen {
 public:
  Screen(Norms& norms, EntityKind kind, Pruning pruning);

  // Whether a change from an entity's own past could count. Its state counts in any case.
  using ChangeCounts = std::function<bool(size_t place)>;
  // Gives nothing for an entity that is in order.
  using Judge = std::function<std::optional<Anomaly>(size_t place, const Values& values)>;

  [[nodiscard]] bool empty() const { return candidates_.empty(); }
  // Saves reading the entity again. Several threads may each tell of other entities.
  void learn(size_t place, std::span<const double> values);
  // Reads the entities that may be out of order, given those calm bins, and has them judged.
  std::vector<Anomaly> sift(const Mask& calm, const ChangeCounts& change_counts,
                            const Judge& judge);

 private:
  using Bits = std::vector<uint64_t>;
  struct Candidate {
    uint32_t place = 0;
    // By its peers or a limit.
    bool may_be_wrong = false;
    // Whichever bins are calm.
    bool may_be_flagged = false;
    // If most of its calm bins are better than its worst ones.
    bool may_have_changed = false;
    bool was_read = false;
  };

  void choose_candidates(EntityKind kind);
  [[nodiscard]] bool is_suspect(size_t index, const Bits& calm) const;
  void remember(size_t index, std::span<const double> values);

  Norms& norms_;
  Pruning pruning_;
  std::vector<Candidate> candidates_;
  // For each candidate that was read, `words_` with its bins that have values, and as many with
  // those that are so good that its worst would be flagged against them.
  size_t words_;
  Bits bins_;
};

}  // namespace yg
