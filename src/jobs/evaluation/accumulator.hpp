#pragma once

#include <map>

#include "base/names.hpp"
#include "quality/statistics/matching.hpp"
#include "velours/evaluation.hpp"

namespace velours::evaluation {

/// A few numbers for each instance, from which the figures at any `min_score` follow. Matches and pixels go to the
/// surest instance first, so leaving out the least sure changes nothing for the others.
class Accumulator {
 public:
  /// `classes` are the labels'. Instances may bring more.
  explicit Accumulator(const Names& classes);

  /// Where scores tie, the earlier photo goes first. Returns the photo's mistakes at `min_score`.
  ByExtent<Evaluation::WorstPhoto> add(Instances found, const Instances& labelled, double min_score);
  /// After the last photo, as the choices depend on all of them.
  void settle(Extent matched_by, Names ignored, const std::string& rest);

  [[nodiscard]] Evaluation::Figures figures(double min_score) const;
  /// None without instances.
  [[nodiscard]] std::optional<float> lowest_score() const;

 private:
  /// What an instance lies on.
  struct Place {
    std::optional<std::size_t> labelled_class;
    bool in_crowd = false;
  };

  struct Entry {
    float score = 0;
    MatchResult box;
    MatchResult mask;
    ByExtent<Place> place;
    double area = 0;  ///< What surer instances leave of it.
  };

  struct Account {
    std::string name;
    std::size_t labelled = 0;
    double true_area = 0;
    std::vector<Entry> entries = {};
  };

  std::size_t account_of(const std::string& name);
  void add_shares(Evaluation::Figures& figures, std::vector<double> measured) const;

  std::size_t labelled_class_count_ = 0;
  Extent matched_by_ = Extent::mask;
  Names ignored_;
  std::optional<std::size_t> rest_;
  std::vector<Account> accounts_;
  std::map<std::string, std::size_t> indices_;
  double frame_pixels_ = 0;  // of the first photo; the others' areas are scaled to it
  double pixels_ = 0;
};

}  // namespace velours::evaluation
