#pragma once

#include "core/names.hpp"
#include "velours/composition.hpp"
#include "velours/instances.hpp"

namespace velours {

struct TallyRules {
  Names classes;     ///< Those that count; any other is ignored.
  std::string rest;  ///< Empty, or one of `classes`.
  Polygon region;    ///< Empty for the whole photo.
  std::vector<Share> groups;
  std::vector<Limit> limits;
  std::vector<double> grammage;  ///< Empty, or one for each class.
};

/// Pools the pixels of disjoint instances over photos. Areas are whole numbers, so the order of photos plays no part.
class Tally {
 public:
  explicit Tally(TallyRules rules);

  [[nodiscard]] const TallyRules& rules() const { return rules_; }

  void add(const std::string& photo_name, const Instances& instances);
  [[nodiscard]] Composition conclude(const Lot& lot) const;

 private:
  std::int64_t uncovered_area(const Instances& instances);

  TallyRules rules_;
  Composition sums_;
  Mask region_;  // at the size of the latest photo
};

}  // namespace velours
