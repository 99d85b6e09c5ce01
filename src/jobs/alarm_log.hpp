#pragma once

#include "base/json.hpp"
#include "jobs/record.hpp"

namespace velours::job {

struct Alarm {
  enum class Told { nothing, rise, end };

  std::string id;
  std::string kind;  ///< `limit` or `object`.
  std::string name;  ///< Of the class or group.
  std::string text;
  Json facts;
  Time raised;
  std::optional<Time> cleared = {};
  Time last_seen = {};  ///< The time of the latest photo that spoke for it.
  Told told = Told::nothing;
  std::int64_t number = 0;  ///< 0 until it is kept.

  [[nodiscard]] Json json() const;
};

/// The record's table of a watch's alarms.
class AlarmLog {
 public:
  explicit AlarmLog(Record& record) : database_(record.database()) {}

  /// Gives a new one its number.
  void keep(Alarm& alarm);
  /// Those that have not cleared, or that not everyone has been told of.
  [[nodiscard]] std::vector<Alarm> unfinished() const;
  /// Those and the latest others, the newest first.
  [[nodiscard]] std::vector<Alarm> latest(std::size_t count) const;
  /// None if the class never raised one.
  [[nodiscard]] std::optional<Time> object_last_seen(const std::string& name) const;

 private:
  [[nodiscard]] std::vector<Alarm> select(std::string_view condition, const auto&... arguments) const;

  Database& database_;
};

}  // namespace velours::job
