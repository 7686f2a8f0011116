#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ledger/accounting/attribution.h"
#include "ledger/accounting/save_writes.h"

namespace yg::ledger {

// What the exporters alone say of an attempt's time.
class GpuWatch {
 public:
  enum class State : uint8_t { kWorking, kSpinning, kIdle };
  struct Spell {
    State state = State::kWorking;
    // It has charges only where the GPUs worked.
    Stretch stretch;
  };

  // Updates the job's best activity in `memory`.
  GpuWatch(const Scope& scope, const Examination& examination, const Attribution& attribution,
           JobMemory& memory);

  // In order. Time that no exporter saw is left out.
  [[nodiscard]] const std::vector<Spell>& spells() const { return spells_; }
  // From the first work to the last. Empty where there was none.
  [[nodiscard]] Interval working() const;
  // When it seems to have saved last.
  [[nodiscard]] std::optional<Time> last_save() const;
  // From 0 to 1, or NaN.
  [[nodiscard]] double utilisation(Interval span) const;

 private:
  void add_work(const Activity& activity, const Attribution& attribution, JobMemory& memory);
  void add_rest(const std::optional<Activity>& activity, bool known_to_use_tensors);

  const Scope& scope_;
  Values utilisation_;
  Values tensor_;
  std::optional<Activity> activity_;
  WrittenSaves saves_;
  std::vector<Spell> spells_;
};

}  // namespace yg::ledger
