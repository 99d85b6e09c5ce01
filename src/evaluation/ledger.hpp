#pragma once

#include <map>

#include "core/names.hpp"
#include "evaluation/matching.hpp"
#include "velours/evaluation.hpp"

namespace velours::evaluation {

/// A few numbers for each instance, from which the figures at any `min_score` follow. Matches and pixels go to the
/// surest instance first, so leaving out the least sure changes nothing for the others.
class Ledger {
 public:
  /// `classes` are the labels'. Instances may bring more.
  Ledger(Names classes, EvaluationOptions options, Extent matched_by);

  /// `place` orders the photos where scores tie. Returns the photo's mistakes at the options' `min_score`.
  Evaluation::WorstPhoto add(Instances found, const Instances& labelled, std::size_t place);

  [[nodiscard]] Evaluation::Figures figures(double min_score);
  /// None without instances.
  [[nodiscard]] std::optional<float> lowest_score() const;

 private:
  struct Entry {
    float score = 0;
    std::size_t place = 0;
    Outcome box;
    Outcome mask;
    std::optional<std::size_t> labelled_class;
    bool in_crowd = false;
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

  EvaluationOptions options_;
  Extent matched_by_;
  std::vector<Account> accounts_;
  std::map<std::string, std::size_t> indices_;
  double frame_pixels_ = 0;  // of the first photo; the others' areas are scaled to it
  double pixels_ = 0;
};

}  // namespace velours::evaluation
