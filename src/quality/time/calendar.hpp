// The periods that time is cut into.
#pragma once

#include <absl/time/time.h>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace velours::timing {

/// What else the plant has said of a lot, such as its supplier.
using Fields = std::map<std::string, std::string>;

struct Period {
  std::string name;
  absl::Time start;
  absl::Time end;  ///< Infinitely late for a lot that a request has opened, until another closes it.
  std::shared_ptr<const Fields> fields = {};  ///< May be null.
};

/// In seconds from local midnight. One that passes midnight ends after more than a day.
struct Shift {
  std::string name;
  int start = 0;
  int end = 0;
};

/// Periods never overlap.
class Calendar {
 public:
  static constexpr int day_seconds = 24 * 3600;

  /// `seconds` divides a day. Up to an hour, periods last that long, so a repeated hour gives two. Longer ones follow
  /// the wall clock, as shifts do.
  static Calendar every(absl::TimeZone zone, int seconds);
  static Calendar of_shifts(absl::TimeZone zone, std::vector<Shift> shifts);
  /// In the order of time.
  static Calendar of_lots(absl::TimeZone zone, std::vector<Period> lots);

  [[nodiscard]] absl::TimeZone zone() const { return zone_; }
  [[nodiscard]] bool has_lots() const { return lots_ != nullptr; }
  [[nodiscard]] std::span<const Period> lots() const { return lots_ ? std::span(*lots_) : std::span<const Period>(); }
  [[nodiscard]] bool has_shifts() const { return has_shifts_; }
  /// Whether its periods are lots or shifts, which say when material runs, and not mere divisions of the day.
  [[nodiscard]] bool has_working_hours() const { return has_lots() || has_shifts_; }

  /// The period that holds the moment, or else the next one.
  [[nodiscard]] std::optional<Period> at_or_after(absl::Time moment) const;

 private:
  explicit Calendar(absl::TimeZone zone) : zone_(zone) {}
  [[nodiscard]] Period tick_at(absl::Time moment) const;
  [[nodiscard]] Period shift_at_or_after(absl::Time moment) const;

  absl::TimeZone zone_;
  int tick_seconds_ = 0;
  std::vector<Shift> shifts_;
  bool has_shifts_ = false;  // of the plant's own
  std::shared_ptr<const std::vector<Period>> lots_;
};

}  // namespace velours::timing
