#include "quality/statistics/audit_error.hpp"

#include <algorithm>

#include "quality/statistics/interval.hpp"

namespace velours {
namespace {

constexpr double z_of_one_draw = 1.96;

/// People draw again until a verdict is settled. This grows so fast that all the later draws together add little to the
/// first one's chance of a false pass: 0.6 points, if errors were normal and the draws independent.
double z_after(int draws) { return std::sqrt(z_of_one_draw * z_of_one_draw + 5 * std::log(std::max(draws, 1))); }

/// A quantile of the gamma distribution with this mean and variance, by Wilson and Hilferty's cube. Sums of a few
/// errors of unequal size are skewed like it.
double gamma_quantile(double mean, double variance, double z) {
  if (mean <= 0) return 0;
  const double spread = variance / (9 * mean * mean);
  return mean * std::pow(std::max(1 - spread + z * std::sqrt(spread), 0.0), 3);
}

/// Fay and Feuer's intervals for weighted sums of counts, in an audit of so many photos.
class AuditMargins {
 public:
  AuditMargins(const AuditError& error, double photos)
      : photos_(photos),
        z_(z_after(error.audit_draws)),
        more_photos_(error.audited > 0 ? photos / error.audited : 1),
        unaudited_now_(1 - error.audited / error.population),
        unaudited_(std::max(1 - photos / error.population, 0.0)) {
    // A few large objects make most of the error, and an audit that lacks them understates its own spread.
    constexpr double heavy_tails = 1.3;
    const double bessel = error.audited > 1 ? error.audited / (error.audited - 1) : 1;
    widening_ = bessel * std::pow(heavy_tails * student_t(photos + 1) / z_of_one_draw, 2) / more_photos_;
  }

  /// How much more of the errors the lot may have. It allows for one more mistake than was found, so an audit without
  /// any still has a margin.
  [[nodiscard]] double more(const AuditError::Errors& errors) const {
    const double mistake = errors.one_more / photos_;
    return gamma_quantile(errors.sum + mistake, widening_ * errors.squares + mistake * mistake, z_) - errors.sum;
  }

  [[nodiscard]] double less(const AuditError::Errors& errors) const {
    return errors.sum - gamma_quantile(errors.sum, widening_ * errors.squares, -z_);
  }

  /// Margins of chance add in squares. A bound may be reached for certain, so it adds in full.
  [[nodiscard]] double total(double usual, double outsized, double bound_on_outsized, double skipped) const {
    if (unaudited_ == 0) return skipped / more_photos_;
    const double margin = std::min(std::hypot(usual, outsized), usual + bound_on_outsized / std::sqrt(unaudited_now_));
    return margin * std::sqrt(unaudited_) + skipped / more_photos_;
  }

 private:
  double photos_;
  double z_;
  double more_photos_;
  double unaudited_now_;
  double unaudited_;
  double widening_ = 1;
};

}  // namespace

double AuditError::rarer_above(double photos) const {
  const AuditMargins margins(*this, photos);
  return margins.total(std::hypot(margins.more(missed), margins.less(false_finds)), margins.less(false_outsized),
                       outsized_taken_off, skipped_up);
}

double AuditError::rarer_below(double photos) const {
  const AuditMargins margins(*this, photos);
  return margins.total(std::hypot(margins.more(false_finds), margins.less(missed)), margins.more(false_outsized),
                       std::max(unaudited_outsized - outsized_taken_off, 0.0), skipped_down);
}

}  // namespace velours
