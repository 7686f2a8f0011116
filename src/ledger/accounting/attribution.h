#pragma once

#include <optional>
#include <vector>

#include "analysis/examination.h"
#include "ledger/accounting/excess.h"

namespace yg::ledger {

Blame blame_of(const Graph& graph, EntityRef entity, const std::string& fault);

// Charges losses to the causes that the diagnosis found for their time and phase.
class Attribution {
 public:
  // `earlier` is the cause of a loss that was already going on.
  Attribution(const Scope& scope, const Examination& examination, Blame earlier)
      : scope_(scope), examination_(examination), earlier_(std::move(earlier)) {}

  // `lasting` is false for a spike or a pause. A loss of unknown kind takes its cause's phase.
  void charge(Stretch& stretch, Loss loss, double share, Interval when, bool lasting) const;
  // Only the time beyond that of a usual save has a cause.
  void charge_save(Stretch& stretch, double share, double seconds, Interval when) const;

  // The shares of its best steps that the job has lost all along.
  [[nodiscard]] StepParts standing_loss(const JobSteps& steps) const;
  // The same from exporters, which measure it at the usual pace: a fault that lets up at times
  // costs the best pace less, or nothing.
  [[nodiscard]] StepParts standing_loss_at_best(const Activity& activity) const;
  // A fault that it has had all along, where neither `standing` nor its past tells the cost.
  [[nodiscard]] std::optional<Charge> of_unpriced_fault(const StepParts& standing,
                                                        const PaceAgainstTarget& pace) const;
  [[nodiscard]] Blame of_stop() const;

 private:
  [[nodiscard]] std::vector<const Finding*> suspects(const Trouble& trouble, Interval when) const;
  void share_out(Stretch& stretch, Loss loss, double share, const Trouble& trouble,
                 const std::vector<const Finding*>& findings) const;

  const Scope& scope_;
  const Examination& examination_;
  Blame earlier_;
};

}  // namespace yg::ledger
