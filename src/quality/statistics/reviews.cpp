#include "quality/statistics/reviews.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "quality/statistics/audit.hpp"
#include "quality/statistics/error_rates.hpp"

namespace velours {

void Reviews::add(const std::string& photo, const Review& review, const Instances& baseline,
                  const std::optional<Instances>& labelled, bool is_own_audit) {
  corrections_.insert(corrections_.end(), review.corrections.begin(), review.corrections.end());
  errors_.waiting_photos += review.awaits_audit ? 1 : 0;
  lacking_audit_ += review.lacks_audit ? 1 : 0;
  awaiting_check_ += review.awaits_check ? 1 : 0;
  if (review.lacks_corrections) lacking_corrections_.push_back(photo);
  errors_.skipped_photos += review.is_drawn && is_own_audit && !labelled ? 1 : 0;
  labelled_for_other_step_ += review.is_labelled && !labelled ? 1 : 0;
  mistaken_in_other_audit_ += review.is_drawn && !review.is_labelled && !is_own_audit && review.baseline ? 1 : 0;
  errors_.relabelled_photos += !review.is_drawn && labelled ? 1 : 0;
  if (!review.is_drawn || !labelled) return;
  errors_.draws = std::max(errors_.draws, review.draw_number);
  audited_.push_back(Confusion::of(baseline, *labelled, evaluation::Extent::mask));
  errors_.mistaken_photos += audited_.back().has_mistakes() ? 1 : 0;
}

void Reviews::claim(const std::string& entry, const std::string& photo, const Review& review) {
  const Claim own{photo, review.checksum.empty() ? photo : review.checksum};
  const Claim& first = claims_.try_emplace(entry, own).first->second;
  if (first.checksum != own.checksum)
    throw Error(
        fmt::format("the audit's {} could be this photo or {}; give it its folder", in_quotes(entry), first.photo));
}

bool Reviews::fits(const KnownAccuracy& known, const Lot& lot, Series& series) {
  const Accuracy& accuracy = *known.accuracy;
  const std::optional<double> min_score = min_score_of(lot.models);
  const auto or_own = [](const std::string& settings) { return settings.empty() ? "the model's own size" : settings; };
  std::string misfit;
  if (!known.is_of_this_model && accuracy.models != checksums_of(lot.models)) {
    misfit = "is of another model";
  } else if (accuracy.min_score && min_score && std::abs(*accuracy.min_score - *min_score) > 1e-6) {
    misfit = fmt::format("was measured at a min_score of {:g}, not {:g}", *accuracy.min_score, *min_score);
  } else if (const std::string sizes = sizes_of(lot.models); accuracy.sizes != sizes) {
    misfit = fmt::format("was measured at {}, not {}", or_own(accuracy.sizes), or_own(sizes));
  }
  if (misfit.empty()) {
    if (!known.is_of_this_model && accuracy.models.empty())
      caveats_on_known_.push_back(fmt::format("No model file shows that {} is of these steps.", known.source));
    return true;
  }
  caveats_on_known_.push_back(fmt::format(
      "The accuracy in {} {}. Evaluate the pipeline as it is now, or audit the lot.", known.source, misfit));
  series.has_wrong_accuracy = true;
  return false;
}

void Reviews::doubt_peoples_work(Series& series, bool has_other_rates) {
  // Only an audit's own intervals allow for skipped photos.
  if (errors_.skipped_photos > 0 && (audited_.empty() || (has_other_rates && audited_.size() < least_audited_photos)))
    caveats_.emplace_back("Drawn photos were skipped, and too few others were audited to allow for them. Audit more.");
  if (mistaken_in_other_audit_ > 0 && audited_.empty()) {
    caveats_.push_back(
        fmt::format("Another composition's audit found mistakes in {}. Wire both to the same instances, or give this "
                    "one an `audit`.",
                    counted(mistaken_in_other_audit_, "photo")));
  }
  if (labelled_for_other_step_ > 0) {
    caveats_.push_back(fmt::format("Another composition has labels for {}. Name their file under `audit` here too.",
                                   counted(labelled_for_other_step_, "photo")));
  }
  if (lacking_audit_ > 0) {
    caveats_.push_back(fmt::format("An earlier run had an audit of {}. Name its file under `audit` again.",
                                   counted(lacking_audit_, "photo")));
  }
  // Whoever could stop at a good moment would pass more lots than the intervals allow.
  if (awaiting_check_ > 0) {
    caveats_.push_back(fmt::format("An audit has {} left to check, and the lot cannot pass before that is done.",
                                   counted(awaiting_check_, "drawn photo")));
  }
  if (!lacking_corrections_.empty()) {
    caveats_.push_back(fmt::format("Changed since they were corrected: {}. Undo those corrections, and make them anew.",
                                   listed(lacking_corrections_)));
  }
  double found = 0;
  double labelled = 0;
  for (const Confusion& photo : audited_) {
    for (const auto& [pair, cell] : photo.cells) (pair.first.empty() ? found : labelled) += cell.count;
  }
  constexpr double many_objects = 20;
  if (labelled == 0 && found >= many_objects)
    caveats_.push_back(fmt::format("The audit has no object where the model found {}. Check its file.", found));
  series.lacks_peoples_work = !caveats_.empty();
  if (entries_ > claims_.size()) {
    caveats_.push_back(fmt::format("In the audit's file but of no use for this lot: {}.",
                                   counted(entries_ - claims_.size(), "photo")));
  }
}

void Reviews::hand_to(Series& series, const KnownAccuracy& known, const Lot& lot) {
  if (known.accuracy && fits(known, lot, series)) {
    of_rates_ = known;
    series.error_rates = std::make_shared<ErrorRates>(*known.accuracy, series.rules);
    series.measured_recalls = series.error_rates->recalls();
  }
  doubt_peoples_work(series, of_rates_.accuracy != nullptr);
  if (!audited_.empty()) audit_ = {std::make_shared<Accuracy>(Accuracy::of(audited_, 1)), "the audit"};
  if (audit_.accuracy && (audited_.size() >= least_audited_photos || !of_rates_.accuracy)) {
    of_rates_ = audit_;
    series.has_wrong_accuracy = series.has_wrong_accuracy && audited_.size() < least_audited_photos;
    const double skipped =
        static_cast<double>(errors_.skipped_photos) / static_cast<double>(errors_.skipped_photos + audited_.size());
    series.error_rates = std::make_shared<ErrorRates>(*audit_.accuracy, series.rules, skipped, errors_.draws);
  }
  if (!series.error_rates) return;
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
  if (const auto& [accuracy, source, is_of_this_model] = errors_.check == ModelCheck::audited ? audit_ : of_rates_;
      accuracy) {
    errors_.source = source;
    errors_.labelled_photos = accuracy->photos();
    errors_.classes = accuracy->by_class();
  }
  if (errors_.check != ModelCheck::audited)
    caveats_.insert(caveats_.end(), caveats_on_known_.begin(), caveats_on_known_.end());
  errors_.caveat = fmt::to_string(fmt::join(caveats_, " "));
  composition.model_errors = std::move(errors_);
  composition.models = composition.lot.models;
  std::ranges::sort(corrections_, {}, &Correction::number);
  const auto of_copies = std::ranges::unique(corrections_, {}, &Correction::number);
  corrections_.erase(of_copies.begin(), of_copies.end());
  composition.corrections = std::move(corrections_);
}

}  // namespace velours
