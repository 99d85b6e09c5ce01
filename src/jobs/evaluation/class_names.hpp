#pragma once

#include <map>

#include "base/names.hpp"
#include "base/text.hpp"
#include "velours/evaluation.hpp"

namespace velours::evaluation {

/// One name for each class, on the labels' side and the job's alike: after the user's map, and in one letter case.
class ClassNames {
 public:
  ClassNames(const Names& labelled, const std::map<std::string, std::string>& map);

  /// As the labels spell it, or else as it was first met.
  std::string common(const std::string& name);
  /// The labels' classes by those names.
  [[nodiscard]] const Names& labelled() const { return labelled_; }
  [[nodiscard]] bool is_known(const std::string& name) const {
    return met_.contains(lower_case(name)) || spellings_.contains(lower_case(name));
  }
  [[nodiscard]] Names known() const;
  /// Throws Error if the map renames a class that has not been met.
  void expect_map_used() const;

 private:
  std::map<std::string, std::string> map_;  // by the name in lower case, as are the next two
  std::map<std::string, std::string> spellings_;
  std::map<std::string, std::string> met_;  // before the map
  Names labelled_;
};

/// Sentences if the labels and the job each have classes that the other lacks, and these lie on the same objects or
/// are all that there are. Otherwise empty.
std::string class_mismatch(const Evaluation::Figures& figures, const Names& labelled, const Names& ignored);

}  // namespace velours::evaluation
