// Prediction-powered inference for a ratio: the model's sums over all photos, plus its errors in the drawn ones.
#pragma once

#include "quality/statistics/audit_error.hpp"
#include "quality/statistics/shown.hpp"

namespace velours {

/// Fewer audited photos than this say too little of a part of the lot.
constexpr std::size_t least_audited_photos = 20;

/// For a draw that should take `wanted` photos, after so many were `audited`. A further draw at least doubles the
/// audit, since a smaller one may leave the intervals wider than they were.
inline std::size_t photos_to_draw(std::size_t wanted, std::size_t audited) {
  return std::max({wanted, audited, least_audited_photos});
}

class Audit {
 public:
  explicit Audit(const Shown& shown);

  /// Whether the photos were nearly all in the draw, and enough of them were audited.
  [[nodiscard]] bool stands_for_photos() const;
  /// By class.
  [[nodiscard]] const std::vector<double>& corrected() const { return corrected_; }
  /// Without an audit that stands for the photos, it is that of one which finds no mistake.
  [[nodiscard]] AuditError error_of(Classes classes, double share) const;

 private:
  struct Drawn {
    const Sample* photo;
    const std::vector<Amount>* audited;
    double weight;
  };

  /// The part less `share` times the whole, and the whole.
  [[nodiscard]] std::pair<double, double> residual(const Sample& photo, const std::vector<Amount>& amounts,
                                                   Classes classes, double share) const;

  /// For classes that make up at most half of the lot.
  [[nodiscard]] AuditError error_of_rarer(Classes classes, double share, bool may_be_blind) const;

  /// The lower of the audit's recall and that measured earlier. None if neither has met the class.
  [[nodiscard]] std::optional<double> recall_of(std::size_t class_index) const;
  /// Whether the model might miss a heap of these classes. With `needs_each`, every one must be known to be seen.
  [[nodiscard]] bool may_be_blind_to(Classes classes, bool needs_each) const;

  const Shown& shown_;
  std::vector<Drawn> audited_;
  std::vector<Drawn> skipped_;
  std::vector<double> corrected_;
  // By class: the area that the audit has labelled, and as much of it as the model gave the class in the same photos.
  std::vector<double> labelled_;
  std::vector<double> found_;
  int audit_draws_ = 0;
  double undrawable_frames_ = 0;
  double usual_advance_ = 0;  // of the photo that a random bit of the belt is in
  double unevenness_ = 1;     // of the photos' chances
};

}  // namespace velours
