#include "quality/statistics/reviews.hpp"

#include <fmt/format.h>

#include "quality/statistics/audit.hpp"
#include "quality/statistics/error_rates.hpp"

namespace velours {

void Reviews::add(const Review& review, const Instances& baseline, const std::optional<Instances>& labelled) {
  corrections_.insert(corrections_.end(), review.corrections.begin(), review.corrections.end());
  errors_.waiting_photos += review.awaits_audit ? 1 : 0;
  errors_.skipped_photos += review.is_drawn && !labelled ? 1 : 0;
  errors_.relabelled_photos += !review.is_drawn && labelled ? 1 : 0;
  if (!review.is_drawn || !labelled) return;
  audited_.push_back(Confusion::of(baseline, *labelled, evaluation::Extent::mask));
  errors_.mistaken_photos += audited_.back().has_mistakes() ? 1 : 0;
}

void Reviews::hand_to(Series& series, const KnownAccuracy& known, const Lot& lot) {
  of_rates_ = known;
  const Names models = checksums_of(lot.models);
  if (known.accuracy && !known.accuracy->models.empty() && !models.empty() && known.accuracy->models != models) {
    series.has_wrong_accuracy = true;
    of_rates_ = {};
  }
  double skipped = 0;
  if (!audited_.empty()) audit_ = {std::make_shared<Accuracy>(Accuracy::of(audited_, 1)), "the audit"};
  if (audit_.accuracy && (audited_.size() >= least_audited_photos || !of_rates_.accuracy)) {
    of_rates_ = audit_;
    series.has_wrong_accuracy = false;
    skipped =
        static_cast<double>(errors_.skipped_photos) / static_cast<double>(errors_.skipped_photos + audited_.size());
  }
  if (!of_rates_.accuracy) return;
  series.error_rates = std::make_shared<ErrorRates>(*of_rates_.accuracy, series.rules, skipped);
  for (std::size_t index = 0; index < series.rules.classes.size(); ++index) {
    if (series.error_rates->is_labelled(index)) series.labelled_classes.insert(index);
  }
  for (const auto& [arrival, photo] : series.reviewed) {
    for (const auto* amounts : {&photo.audited, &photo.baseline}) {
      for (const Amount& amount : amounts->value_or(std::vector<Amount>()))
        series.labelled_classes.insert(amount.class_index);
    }
  }
}

void Reviews::describe(Composition& composition) && {
  errors_.check = composition.model_errors.check;
  if (const auto& [accuracy, source] = errors_.check == ModelCheck::audited ? audit_ : of_rates_; accuracy) {
    errors_.source = source;
    errors_.labelled_photos = accuracy->photos();
    errors_.classes = accuracy->by_class();
    const std::optional<double> in_use = min_score_of(composition.lot.models);
    if (accuracy->min_score && in_use && std::abs(*accuracy->min_score - *in_use) > 1e-6) {
      errors_.caveat = fmt::format(
          "The accuracy was measured at a min_score of {:g}, and the detector now has {:g}. Evaluate it again.",
          *accuracy->min_score, *in_use);
    }
  }
  composition.model_errors = std::move(errors_);
  composition.models = composition.lot.models;
  std::ranges::sort(corrections_, {}, &Correction::number);
  const auto of_copies = std::ranges::unique(corrections_, {}, &Correction::number);
  corrections_.erase(of_copies.begin(), of_copies.end());
  composition.corrections = std::move(corrections_);
}

}  // namespace velours
