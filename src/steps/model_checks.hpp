#pragma once

#include "quality/statistics/audit_labels.hpp"
#include "quality/statistics/reviews.hpp"
#include "velours/check.hpp"
#include "velours/value.hpp"

namespace velours::steps {

inline const Param accuracy_param{
    "accuracy", Shape::file(),
    "The evaluation.json of this model, whose errors then correct the shares and widen their intervals. By default "
    "that of the job's folder, if it is of these very steps; or else the accuracy in the model's card."};
inline const Param audit_param{"audit", Shape::list(Shape::file()),
                               "The labels that `velours audit` wrote, once they are corrected, as COCO files."};

/// What a composition is told of its model's errors.
class ModelChecks {
 public:
  /// `classes` are all that labels may have.
  ModelChecks(Check& check, const Traits& instances, Names classes);

  /// Null without any.
  [[nodiscard]] const AuditLabels* audit() const { return audit_.get(); }
  [[nodiscard]] KnownAccuracy accuracy_for(const Lot& lot) const;

 private:
  KnownAccuracy named_;
  KnownAccuracy of_card_;
  std::shared_ptr<const AuditLabels> audit_;
};

/// `labelled` in the place of `found`. What it lacks counts as removed, in other photos too.
Value replace_by_labels(const Instances& found, Instances labelled);

}  // namespace velours::steps
