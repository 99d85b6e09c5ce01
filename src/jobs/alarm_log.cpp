#include "jobs/alarm_log.hpp"

#include <fmt/format.h>

#include "velours/review.hpp"

namespace velours::job {

Json Alarm::json() const {
  Json json{{"alarm", id},
            {"kind", kind},
            {"name", name},
            {"text", text},
            {"raised", utc_text(raised)},
            {"cleared", cleared ? Json(utc_text(*cleared)) : Json()}};
  json.update(facts);
  return json;
}

void AlarmLog::keep(Alarm& alarm) {
  database_.run("INSERT OR REPLACE INTO alarms VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?)", alarm.number,
                alarm.id, alarm.kind, alarm.name, alarm.text, json_text(alarm.facts), alarm.raised, alarm.cleared,
                alarm.last_seen, static_cast<int>(alarm.told));
  alarm.number = database_.integer("SELECT last_insert_rowid()");
}

std::vector<Alarm> AlarmLog::select(std::string_view condition, const auto&... arguments) const {
  std::vector<Alarm> alarms;
  const std::string sql = fmt::format(
      "SELECT id, kind, name, text, facts, raised, cleared, last_seen, told, number FROM alarms WHERE {}", condition);
  for (auto row = database_.query(sql, arguments...); row.next();) {
    alarms.push_back({row.text(0), row.text(1), row.text(2), row.text(3), Json::parse(row.text(4)), row.time(5).value(),
                      row.time(6), row.time(7).value(), static_cast<Alarm::Told>(row.integer(8)), row.integer(9)});
  }
  return alarms;
}

std::vector<Alarm> AlarmLog::unfinished() const {
  return select("told != ? ORDER BY number", static_cast<int>(Alarm::Told::end));
}

std::vector<Alarm> AlarmLog::latest(std::size_t count) const {
  return select("cleared IS NULL OR number > (SELECT max(number) FROM alarms) - ? ORDER BY number DESC", count);
}

std::optional<Time> AlarmLog::object_last_seen(const std::string& name) const {
  auto row = database_.query("SELECT max(last_seen) FROM alarms WHERE kind = 'object' AND name = ?", name);
  return row.next() ? row.time(0) : std::nullopt;
}

}  // namespace velours::job
