#pragma once

#include "quality/statistics/belt_seen.hpp"
#include "quality/statistics/true_shares.hpp"

namespace velours {

/// Some of a series' photos, from which shares are estimated.
class Pool {
 public:
  /// Of `photos`, which go by camera and then time, it takes those that `takes` accepts. `hours` are as Lot's.
  Pool(const Series& series, const Samples& photos, const std::function<bool(const Sample&)>& takes,
       std::span<const TimeSpan> hours);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  /// With the model's errors, as far as they are known. None without material.
  [[nodiscard]] std::optional<Estimate> estimate(Classes classes, Basis basis) const;
  /// Null without material.
  [[nodiscard]] const TrueShares* true_shares(Basis basis) const;
  /// The least and the most that the share could be, whatever the capped photos left out.
  [[nodiscard]] Interval range_beyond_caps(Classes classes, Basis basis) const;
  /// The share in what the photos show, as if none overlapped.
  [[nodiscard]] double share_of_sightings(Classes classes, Basis basis) const;

  /// The sums of some Observations.
  struct Totals {
    double part = 0;
    double whole = 0;
    double found = 0;
    double frames = 0;  ///< Of belt.
  };
  [[nodiscard]] std::map<std::uint32_t, Totals> by_camera(Classes classes, Basis basis) const;

  [[nodiscard]] const Samples& photos() const { return photos_; }
  /// By camera, for those that are followed.
  [[nodiscard]] const std::map<std::uint32_t, BeltSeen>& belts() const { return belts_; }

 private:
  [[nodiscard]] std::optional<Estimate> by_model(Classes classes, Basis basis) const;
  [[nodiscard]] double heaviness(Classes classes) const;
  [[nodiscard]] Observation observe(const Sample& photo, Classes classes, Basis basis) const;
  [[nodiscard]] double density(std::size_t class_index, Basis basis) const {
    return basis == Basis::mass ? series_.rules.grammage[class_index] : 1;
  }

  const Series& series_;
  Samples photos_;
  std::map<std::uint32_t, BeltSeen> belts_;
  mutable std::map<Basis, TrueShares> true_shares_;
};

/// Those of a class or a group.
std::vector<std::size_t> classes_of(const TallyRules& rules, const Share& share);

}  // namespace velours
