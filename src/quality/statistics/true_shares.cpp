#include "quality/statistics/true_shares.hpp"

#include <numeric>

namespace velours {
namespace {

/// `otherwise` if there is nothing.
std::vector<double> as_shares(std::vector<double> amounts, const std::vector<double>& otherwise = {}) {
  const double whole = std::accumulate(amounts.begin(), amounts.end(), 0.0);
  if (whole <= 0) return otherwise;
  for (double& amount : amounts) amount /= whole;
  return amounts;
}

/// Tracking and people's corrections mend some of the very errors that labels show, so two changes in one direction
/// do not add up.
double combined(double one, double other) {
  if (one * other <= 0) return one + other;
  return std::abs(one) > std::abs(other) ? one : other;
}

}  // namespace

TrueShares::TrueShares(const Series& series, const Samples& photos, Basis basis,
                       std::function<Estimate(Classes)> sampled)
    : shown_(series, photos, basis),
      audit_(shown_),
      sampled_(std::move(sampled)),
      corrected_amounts_(audit_.corrected()) {
  if (audit_.stands_for_photos()) {
    check_ = ModelCheck::audited;
  } else if (series.error_rates) {
    check_ = ModelCheck::measured;
    corrected_amounts_ = series.error_rates->corrected(shown_);
    flows_ = series.error_rates->flows(shown_, corrected_amounts_);
  }
  counted_ = as_shares(shown_.counted);
  by_model_ = as_shares(shown_.amounts, counted_);
  corrected_ = as_shares(corrected_amounts_, by_model_);
  for (std::size_t index = 0; index < counted_.size(); ++index) {
    const double own = by_model_[index];
    final_.push_back(std::max(own + combined(corrected_[index] - own, counted_[index] - own), 0.0));
  }
  final_ = as_shares(final_, counted_);
}

Estimate TrueShares::estimate(Classes classes) const {
  Estimate found = sampled_(classes);
  if (check_ == ModelCheck::unchecked || classes.size() == final_.size()) return found;
  if (check_ == ModelCheck::audited) {
    const AuditError error = audit_.error_of(classes, sum_over(classes, corrected_));
    found.with_errors = after_audit(classes, found, error, error.audited);
  } else {
    found.with_errors = with_mending(classes, by_rates(classes, found));
  }
  const double share = std::min(sum_over(classes, final_), 1.0);
  found.correction = share - std::exchange(found.share, share);
  return found;
}

/// The interval is of the corrected share of what the photos show. It is stretched to hold whether none or all of what
/// was mended comes on top.
Interval TrueShares::with_mending(Classes classes, Interval interval) const {
  const double mended = sum_over(classes, counted_) - sum_over(classes, by_model_);
  const double rest = sum_over(classes, final_) - sum_over(classes, corrected_);
  return {std::max(interval.low + std::min({mended, rest, 0.0}), 0.0),
          std::min(interval.high + std::max({mended, rest, 0.0}), 1.0)};
}

Interval TrueShares::after_audit(Classes classes, const Estimate& sampled, const AuditError& error,
                                 double photos) const {
  const double share = std::min(sum_over(classes, corrected_), 1.0);
  const Interval sampling = Estimate{share, sampled.draws, sampled.independent_photos}.interval();
  return with_mending(classes, {share - std::hypot(share - sampling.low, error.below(photos)),
                                share + std::hypot(sampling.high - share, error.above(photos))});
}

double TrueShares::upper_end(Classes classes, Estimate sampled) const {
  sampled.share = std::min(sum_over(classes, by_model_), 1.0);
  const double end = shown_.series.error_rates->upper_end(shown_, corrected_amounts_, flows_, classes, sampled);
  return std::max(end, sum_over(classes, corrected_));
}

double TrueShares::widest_member(Classes classes) const {
  double widest = 0;
  for (const std::size_t index : classes) {
    const auto [margin, is_new] = margins_.try_emplace(index);
    if (is_new) margin->second = upper_end({&index, 1}, sampled_({&index, 1})) - corrected_[index];
    widest = std::max(widest, margin->second);
  }
  return widest;
}

// A class that the model hardly sees must not hide behind those that it sees well: neither in a group, nor among what
// a lower limit on the main material leaves room for.
Interval TrueShares::by_rates(Classes classes, const Estimate& sampled) const {
  const double share = sum_over(classes, corrected_);
  double high = share + widest_member(classes);
  if (classes.size() > 1) high = std::max(high, upper_end(classes, sampled));
  std::vector<std::size_t> others = others_than(classes, corrected_.size());
  double low = 1 - upper_end(others, sampled);
  std::erase_if(others, [&](std::size_t index) { return !shown_.series.error_rates->is_labelled(index); });
  if (share > 0.5) low = std::min(low, share - widest_member(others));
  if (share <= 0.5) {
    const auto [sum, size] = shown_.outsized(classes);
    low = std::max(share - std::hypot(share - low, std::min(sum, 3 * size) / shown_.whole), 0.0);
  }
  return {low, high};
}

std::optional<std::int64_t> TrueShares::photos_to_audit(Classes classes,
                                                        const std::function<bool(Interval)>& settles) const {
  const Estimate sampled = sampled_(classes);
  AuditError error = audit_.error_of(classes, sum_over(classes, corrected_));
  ++error.audit_draws;  // the further photos take one more
  const auto left = static_cast<std::int64_t>(error.population - error.audited);
  for (std::int64_t more = 1, step = 1; more < left + step; more += step) {
    const std::int64_t photos = std::min(more, left);
    if (photos > 0 && settles(after_audit(classes, sampled, error, error.audited + static_cast<double>(photos))))
      return photos;
    if (more == 100 * step) step *= 10;
  }
  return std::nullopt;
}

}  // namespace velours
