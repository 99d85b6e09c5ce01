#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "velours/export.hpp"
#include "velours/lot.hpp"

namespace velours {

enum class Verdict {
  none,  ///< No limits were set.
  pass,
  fail,
  inconclusive,  ///< No limit is broken, but photos failed or there was no material.
};

VELOURS_API std::string_view to_string(Verdict verdict);

/// How much there is of one class or group. Shares are fractions, and absent where the lot has no material.
struct Share {
  std::string name;
  std::int64_t count = 0;
  std::int64_t area = 0;
  std::optional<double> area_share = {};
  std::optional<double> estimated_mass_share = {};  ///< Only with a grammage per class.
  std::vector<std::string> members = {};            ///< A group's classes.
};

/// A limit on the area share of a class or group.
struct Limit {
  std::string name;
  std::optional<double> min = {};
  std::optional<double> max = {};
  Verdict verdict = Verdict::inconclusive;
};

struct VELOURS_API Composition {
  static constexpr const char* type_name = "composition";

  std::vector<Share> classes;
  std::vector<Share> groups;
  std::vector<Limit> limits;
  Verdict verdict = Verdict::none;
  std::int64_t area = 0;          ///< Of all material.
  std::string rest;               ///< The class that takes uncovered pixels, if any.
  std::int64_t assumed_area = 0;  ///< How many it took.
  Lot lot;
  std::size_t empty_photos = 0;            ///< Photos without an object that counts.
  std::vector<std::string> capped_photos;  ///< Photos with more objects than the detector may return.

  /// A class or a group. Throws Error if there is none of that name.
  [[nodiscard]] const Share& share(std::string_view name) const;
  /// Null if the class or group has none.
  [[nodiscard]] const Limit* limit(std::string_view name) const;
  /// Sentences that give the reasons for the verdict, and what else a reader should know of the figures.
  [[nodiscard]] std::vector<std::string> remarks() const;
};

/// Such as "5.04%", or "–" for none. A share is never rounded to 0, to 100% or onto its `limit`.
VELOURS_API std::string percent(std::optional<double> share, const Limit* limit = nullptr);

/// Such as "at most 0.5%".
VELOURS_API std::string to_string(const Limit& limit);

}  // namespace velours
