#include "quality/statistics/audit.hpp"

#include <numeric>

#include "quality/statistics/interval.hpp"

namespace velours {
namespace {

/// A quantile of the gamma distribution with this mean and variance, by Wilson and Hilferty's cube. Sums of a few
/// errors of unequal size are skewed like it.
double gamma_quantile(double mean, double variance, double z) {
  if (mean <= 0) return 0;
  const double spread = variance / (9 * mean * mean);
  return mean * std::pow(std::max(1 - spread + z * std::sqrt(spread), 0.0), 3);
}

constexpr double z_of_one_draw = 1.96;

/// People draw again until a verdict is settled. This grows so fast that all the later draws together add little to the
/// first one's chance of a false pass: 0.6 points, if errors were normal and the draws independent.
double z_after(int draws) { return std::sqrt(z_of_one_draw * z_of_one_draw + 5 * std::log(std::max(draws, 1))); }

}  // namespace

// Each side gets Fay and Feuer's interval for a weighted sum of counts, whose upper end allows for one more mistake
// than was found. So an audit without mistakes still has a margin.
double AuditError::margin(Side with, Side against, double photos) const {
  // A few large objects make most of the error, and an audit that lacks them understates its own spread.
  constexpr double heavy_tails = 1.25;
  const double z = z_after(audit_draws);
  const double more_photos = audited > 0 ? photos / audited : 1;
  const double bessel = audited > 1 ? audited / (audited - 1) : 1;
  const double widening = bessel * std::pow(heavy_tails * student_t(photos + 1) / z_of_one_draw, 2) / more_photos;
  const double mistake = with.one_mistake / photos;
  const double more = gamma_quantile(with.sum + mistake, widening * with.squares + mistake * mistake, z) - with.sum;
  const double less = against.sum - gamma_quantile(against.sum, widening * against.squares, -z);
  const double unaudited = std::max(1 - photos / population, 0.0);
  if (unaudited == 0) return with.skipped / more_photos;
  // By the rule of three, since the audit may have met none of them. Such a bound grows with the square of `z`.
  const double unmet = 3 * std::pow(z / z_of_one_draw, 2);
  const double outsized =
      std::min(with.outsized.sum / std::sqrt(1 - audited / population), unmet * with.outsized.size / photos);
  return std::hypot(more, less, outsized) * std::sqrt(unaudited) + with.skipped / more_photos;
}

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
  const double corrected_whole = std::accumulate(corrected_.begin(), corrected_.end(), 0.0);
  const double whole = corrected_whole > 0 ? corrected_whole : shown_.whole;
  const auto photos = static_cast<double>(shown_.photos.size());
  const std::vector<std::size_t> others = others_than(classes, corrected_.size());
  const Classes rarer = share <= 0.5 ? classes : others;
  const double effect = usual_advance_ * unevenness_ * photos / whole;
  AuditError error{.audited = static_cast<double>(audited_.size()), .population = photos, .audit_draws = audit_draws_};
  // These are the sides of the rarer classes.
  error.up.one_mistake = error.down.one_mistake = effect * shown_.object_size(rarer);
  // Material comes in bursts, which a small audit can pass by. Only a model that sees them rules them out.
  if (may_be_blind_to(rarer, /*needs_each=*/share <= 0.5))
    error.up.one_mistake = std::max(error.up.one_mistake, effect * whole / shown_.frames);
  const Shown::Outsized outsized = shown_.outsized(rarer);
  error.down.outsized = {outsized.sum / whole, effect * outsized.size};
  if (share > 0.5) std::swap(error.up, error.down);
  const auto error_in = [&](const Drawn& one) {
    return residual(*one.photo, *one.audited, classes, share).first -
           residual(*one.photo, shown_.baseline_of(*one.photo), classes, share).first;
  };
  double mean = 0;
  for (const Drawn& one : audited_) mean += one.weight * error_in(one) / shown_.frames;
  for (const Drawn& one : audited_) {
    const double own = one.weight * (error_in(one) - mean) / whole;
    AuditError::Side& side = own > 0 ? error.up : error.down;
    side.sum += std::abs(own);
    side.squares += own * own;
  }
  // A photo may have been skipped because it was hard, so it may be all of these classes, or all of others.
  for (const auto& [photo, audited, weight] : skipped_) {
    const auto [by_model, its_whole] = residual(*photo, shown_.baseline_of(*photo), classes, share);
    const double most = std::max(its_whole, whole / shown_.frames);
    error.up.skipped += weight * ((1 - share) * most - by_model) / whole;
    error.down.skipped += weight * (share * most + by_model) / whole;
  }
  return error;
}

}  // namespace velours
