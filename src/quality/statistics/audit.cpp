#include "quality/statistics/audit.hpp"

#include <numeric>

namespace velours {

Audit::Audit(const Shown& shown)
    : shown_(shown), corrected_(shown.amounts), labelled_(corrected_.size()), found_(labelled_) {
  double drawable_photos = 0;
  double chances = 0;
  double inverse_chances = 0;
  double audited_weight = 0;
  double drawn_weight = 0;
  for (const Sample* photo : shown.photos) {
    usual_advance_ += photo->advance * photo->advance / shown.frames;
    if (photo->chance <= 0) {
      undrawable_frames_ += photo->advance;
      continue;
    }
    ++drawable_photos;
    chances += photo->chance;
    inverse_chances += 1 / photo->chance;
    const ReviewedPhoto* review = shown.series.review_of(*photo);
    if (review == nullptr || review->draw_number == 0) continue;
    audit_draws_ = std::max(audit_draws_, review->draw_number);
    const double weight = double{photo->advance} / photo->chance;
    (review->audited ? audited_ : skipped_).push_back({photo, review->audited ? &*review->audited : nullptr, weight});
    drawn_weight += weight;
    audited_weight += review->audited ? weight : 0;
  }
  if (audited_weight <= 0) audited_.clear();
  if (!stands_for_photos()) {
    audited_.clear();
    skipped_.clear();
    return;
  }
  unevenness_ = chances * inverse_chances / (drawable_photos * drawable_photos);
  for (Drawn& one : skipped_) one.weight *= shown.frames / drawn_weight;
  for (auto& [photo, audited, weight] : audited_) {
    weight *= shown.frames / audited_weight;
    for (const Amount& amount : *audited) corrected_[amount.class_index] += weight * shown.size_of(*photo, amount);
    const std::vector<Amount>& by_model = shown.baseline_of(*photo);
    for (const Amount& amount : by_model) corrected_[amount.class_index] -= weight * shown.size_of(*photo, amount);
    for (const Amount& amount : *audited) {
      const auto own = std::ranges::find(by_model, amount.class_index, &Amount::class_index);
      labelled_[amount.class_index] += static_cast<double>(amount.shown_area);
      if (own != by_model.end())
        found_[amount.class_index] += static_cast<double>(std::min(own->shown_area, amount.shown_area));
    }
  }
  for (double& amount : corrected_) amount = std::max(amount, 0.0);
}

bool Audit::stands_for_photos() const {
  const auto in_series =
      std::ranges::count_if(shown_.series.reviewed, [](const auto& entry) { return entry.second.audited.has_value(); });
  const bool are_enough = audited_.size() >= least_audited_photos || 2 * std::ssize(audited_) > in_series;
  return are_enough && undrawable_frames_ <= 0.02 * shown_.frames;
}

std::pair<double, double> Audit::residual(const Sample& photo, const std::vector<Amount>& amounts, Classes classes,
                                          double share) const {
  double part = 0;
  double whole = 0;
  for (const Amount& amount : amounts) {
    whole += shown_.size_of(photo, amount);
    part += std::ranges::binary_search(classes, amount.class_index) ? shown_.size_of(photo, amount) : 0;
  }
  return {part - share * whole, whole};
}

std::optional<double> Audit::recall_of(std::size_t class_index) const {
  std::optional<double> recall;
  if (labelled_[class_index] > 0) recall = found_[class_index] / labelled_[class_index];
  // An audit that is yet to come will meet what the model finds.
  if (audited_.empty() && shown_.amounts[class_index] > 0) recall = 1;
  const auto measured = shown_.series.measured_recalls.find(class_index);
  return measured == shown_.series.measured_recalls.end() ? recall : std::min(measured->second, recall.value_or(1));
}

bool Audit::may_be_blind_to(Classes classes, bool needs_each) const {
  bool sees_any = false;
  for (const std::size_t index : classes) {
    const std::optional<double> recall = recall_of(index);
    if (recall ? *recall < 0.5 : needs_each) return true;
    sees_any = sees_any || recall;
  }
  return !sees_any;
}

AuditError Audit::error_of(Classes classes, double share) const {
  if (share <= 0.5) return error_of_rarer(classes, share, may_be_blind_to(classes, /*needs_each=*/true));
  const std::vector<std::size_t> others = others_than(classes, corrected_.size());
  AuditError error = error_of_rarer(others, 1 - share, may_be_blind_to(others, /*needs_each=*/false));
  error.is_of_others = true;
  return error;
}

AuditError Audit::error_of_rarer(Classes classes, double share, bool may_be_blind) const {
  const double corrected_whole = std::accumulate(corrected_.begin(), corrected_.end(), 0.0);
  const double whole = corrected_whole > 0 ? corrected_whole : shown_.whole;
  const auto photos = static_cast<double>(shown_.photos.size());
  const double effect = usual_advance_ * unevenness_ * photos / whole;
  const double object = shown_.object_size(classes);
  const Shown::Outsized outsized = shown_.outsized(classes);
  // Material comes in bursts, which a small audit can pass by. Only a model that sees them rules them out.
  const double burst = may_be_blind ? whole / shown_.frames : 0;
  AuditError error{.audited = static_cast<double>(audited_.size()),
                   .population = photos,
                   .audit_draws = audit_draws_,
                   .missed = {.one_more = effect * std::max(object, burst)},
                   .false_finds = {.one_more = effect * object},
                   .false_outsized = {.one_more = effect * outsized.size},
                   .unaudited_outsized = outsized.sum / whole};

  std::vector<double> usual_errors;
  double mean = 0;
  for (const auto& [photo, audited, weight] : audited_) {
    const double own = residual(*photo, *audited, classes, share).first -
                       residual(*photo, shown_.baseline_of(*photo), classes, share).first;
    const double false_outsized = std::clamp(-own, 0.0, shown_.outsized_in(*photo, classes, object).sum);
    error.false_outsized.add(weight * false_outsized / whole);
    error.outsized_taken_off += std::max(weight - photo->advance, 0.0) * false_outsized / whole;
    mean += weight * usual_errors.emplace_back(own + false_outsized) / shown_.frames;
  }
  for (std::size_t i = 0; i < audited_.size(); ++i) {
    const double own = audited_[i].weight * (usual_errors[i] - mean) / whole;
    (own > 0 ? error.missed : error.false_finds).add(std::abs(own));
  }
  // A photo may have been skipped because it was hard, so it may be all of these classes, or all of others.
  for (const auto& [photo, audited, weight] : skipped_) {
    const auto [by_model, its_whole] = residual(*photo, shown_.baseline_of(*photo), classes, share);
    const double most = std::max(its_whole, whole / shown_.frames);
    error.skipped_up += weight * ((1 - share) * most - by_model) / whole;
    error.skipped_down += weight * (share * most + by_model) / whole;
  }
  return error;
}

}  // namespace velours
