#pragma once

#include "quality/statistics/series.hpp"

namespace velours {

/// Sorted indices into TallyRules::classes.
using Classes = std::span<const std::size_t>;

double sum_over(Classes classes, std::span<const double> by_class);
std::vector<std::size_t> others_than(Classes classes, std::size_t class_count);

/// What some photos show, each weighted by the belt that it adds. Labels are of single photos, so the model's errors
/// are measured on these sums, and not on those of the objects that were followed from photo to photo.
struct Shown {
  Shown(const Series& its_series, const Samples& its_photos, Basis its_basis);

  /// What one pixel or one object of the class weighs.
  [[nodiscard]] double density(std::size_t class_index) const {
    return basis == Basis::mass ? series.rules.grammage[class_index] : 1;
  }
  /// What the photo shows by the model, without late corrections.
  [[nodiscard]] const std::vector<Amount>& baseline_of(const Sample& photo) const;
  /// Without the photo's advance.
  [[nodiscard]] double size_of(const Sample& photo, const Amount& amount) const;
  /// The size of the object that a random bit of these classes belongs to.
  [[nodiscard]] double object_size(Classes classes) const;
  /// The objects that the model gave one of these classes, that are large for them, and that no audit has seen. A
  /// class of small objects can owe much of its share to a few large ones of another.
  struct Outsized {
    double sum = 0;
    double size = 0;  ///< Of one, and no more than the other classes' objects have.
  };
  [[nodiscard]] Outsized outsized(Classes classes) const;
  /// The same in one photo, audited or not. `usual` is the classes' object size.
  [[nodiscard]] Outsized outsized_in(const Sample& photo, Classes classes, double usual) const;

  const Series& series;
  const Samples& photos;
  Basis basis;
  std::vector<double> amounts;  ///< By class.
  double whole = 0;
  std::vector<double> counted;  ///< By class, with each object once and all corrections.
  double frames = 0;            ///< Of belt.
  double pixels = 0;            ///< The same, weighted as the amounts are.

 private:
  void add_objects(const Sample& photo, const Amount& amount, std::int64_t assumed);

  // By class: the sums of the objects' sizes, and of their squares.
  std::vector<double> sizes_;
  std::vector<double> squares_;
};

}  // namespace velours
