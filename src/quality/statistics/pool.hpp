#pragma once

#include "quality/statistics/interval.hpp"
#include "quality/statistics/series.hpp"

namespace velours {

/// Some of a series' photos, from which shares are estimated. `classes` are sorted indices.
class Pool {
 public:
  /// Of `photos`, which go by camera and then time, it takes those that `takes` accepts.
  Pool(const Series& series, const Samples& photos, const auto& takes) : series_(series) {
    std::ranges::copy_if(photos, std::back_inserter(photos_), [&](const Sample* photo) { return takes(*photo); });
  }

  /// None without material.
  [[nodiscard]] std::optional<Estimate> estimate(std::span<const std::size_t> classes, bool by_mass) const;
  /// The least and the most that the share could be, whatever the capped photos left out.
  [[nodiscard]] Interval range_beyond_caps(std::span<const std::size_t> classes, bool by_mass) const;

  /// The sums of some Observations.
  struct Totals {
    double part = 0;
    double whole = 0;
    double found = 0;
  };
  [[nodiscard]] std::map<std::uint32_t, Totals> by_camera(std::span<const std::size_t> classes, bool by_mass) const;

 private:
  [[nodiscard]] double heaviness(std::span<const std::size_t> classes) const;
  [[nodiscard]] Observation observe(const Sample& photo, std::span<const std::size_t> classes, bool by_mass) const;
  [[nodiscard]] double density(std::size_t class_index, bool by_mass) const {
    return by_mass ? series_.rules.grammage[class_index] : 1;
  }

  const Series& series_;
  Samples photos_;
};

/// Those of a class or a group.
std::vector<std::size_t> classes_of(const TallyRules& rules, const Share& share);

}  // namespace velours
