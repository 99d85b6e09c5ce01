#include "jobs/watch/alarms.hpp"

#include <absl/time/clock.h>
#include <fmt/format.h>

#include "base/text.hpp"
#include "quality/statistics/figures.hpp"

namespace velours::watch {
namespace {

using Told = job::Alarm::Told;

/// An old archive is no news.
bool is_live(absl::Time moment) { return absl::AbsDuration(absl::Now() - moment) < absl::Hours(24); }

std::string in_words(std::chrono::seconds length) {
  return length.count() % 60 == 0 ? counted(length.count() / 60, "minute") : counted(length.count(), "second");
}

}  // namespace

AlarmPlan AlarmPlan::of(const Pipeline& pipeline) {
  AlarmPlan plan;
  for (const CheckedStep& step : pipeline.steps()) {
    if (step.own_traits.has(trait_name)) {
      return {step.own_traits.value<AlarmRules>(trait_name), step.wires.at("composition").front().source.step,
              job::instances_behind(pipeline, step)};
    }
    if (plan.composition.empty() &&
        std::ranges::count(step.type->schema.outputs, Composition::type_name, &Port::type) > 0)
      plan.composition = step.name;
  }
  return plan;
}

Alarms::Alarms(job::Runner& runner, AlarmPlan plan, absl::Duration grace)
    : runner_(runner), plan_(std::move(plan)), grace_(grace), log_(runner.record()) {
  for (job::Alarm& alarm : log_.unfinished()) open_.push_back({std::move(alarm)});
  for (const std::string& name : plan_.at_once) seen_earlier_[name] = log_.object_last_seen(name);
}

void Alarms::hear(const Heard& heard) {
  const auto& [photo, info, moment] = heard;
  if (plan_.at_once.empty() || !plan_.instances || photo->failure || !is_live(moment)) return;
  if (photo->is_new) last_heard_ = absl::Now();
  const Results results = runner_.record().results(runner_.record().stored_result(photo->file));
  std::set<std::string> found;
  for (const Instance& object : results.values.at(*plan_.instances).get<Instances>().items)
    found.insert(object.class_name);
  const Time time = timing::to_time(moment);
  for (const std::string& name : plan_.at_once) {
    if (!found.contains(name) || (!photo->is_new && time <= seen_earlier_[name])) continue;
    if (Open* open = raised("object", name)) {
      open->alarm.last_seen = std::max(open->alarm.last_seen, time);
      open->heard = absl::Now();
      log_.keep(open->alarm);
      continue;
    }
    raise("object", name, fmt::format("The camera {} saw {} at {}.", in_quotes(info.camera), name, clock_time(moment)),
          {{"camera", info.camera}, {"photo", photo->file.name}, {"checksum", photo->contents()}}, moment);
  }
}

void Alarms::judge(std::span<const Reading> readings, absl::Time first, absl::Time moment) {
  if (!is_live(moment)) return;
  const absl::Duration window = absl::FromChrono(plan_.window);
  // When the belt has only just started, one can may be all its material.
  const bool is_filling = moment - first < window / 2;
  for (const Reading& reading : readings) {
    const Limit& limit = reading.limit;
    if (!(is_filling ? reading.is_beyond_chance : reading.is_clearly_out) || raised("limit", limit.name) != nullptr)
      continue;
    raise("limit", limit.name,
          fmt::format("{} was {} in the {} up to {}. The limit is {}.", limit.name, percent(reading.share, &limit),
                      in_words(plan_.window), clock_time(moment), to_string(limit)),
          {{"limit", readings_json({&reading, 1}).front()}, {"window_seconds", plan_.window.count()}}, moment);
  }
  // Late photos take the window back in time. The way there and back is no time within a limit.
  const bool is_behind = moment < latest_moment_ - window;
  const bool has_jumped = std::exchange(is_behind_, is_behind) != is_behind;
  latest_moment_ = std::max(latest_moment_, moment);
  for (Open& open : open_) {
    job::Alarm& alarm = open.alarm;
    if (has_jumped) open.within_since.reset();
    if (alarm.cleared) continue;
    if (alarm.kind == "object") {
      if (last_heard_ - open.heard >= std::min(window, absl::Seconds(30))) clear(alarm);
      continue;
    }
    const auto reading = std::ranges::find(readings, alarm.name, [](const Reading& one) { return one.limit.name; });
    // An empty belt is within every limit.
    const bool is_within = reading == readings.end() || reading->is_within() || !reading->share;
    open.within_since = is_within ? std::optional(std::min(open.within_since.value_or(moment), moment)) : std::nullopt;
    if (is_within && moment - *open.within_since >= window / 2) clear(alarm);
  }
}

Alarms::Open* Alarms::raised(std::string_view kind, const std::string& name) {
  const auto found = std::ranges::find_if(open_, [&](const Open& open) {
    return !open.alarm.cleared && open.alarm.kind == kind && open.alarm.name == name;
  });
  return found != open_.end() ? &*found : nullptr;
}

void Alarms::raise(const std::string& kind, const std::string& name, std::string text, Json facts, absl::Time moment) {
  const Time now = job::time_now();
  const std::string whose =
      checksum_of(fmt::format("{} {} {}", runner_.session().folder()->path().string(), kind, name));
  job::Alarm alarm{fmt::format("alarm-{}-{}", now.time_since_epoch().count(), whose.substr(0, 8)),
                   kind,
                   name,
                   std::move(text),
                   std::move(facts),
                   now,
                   std::nullopt,
                   timing::to_time(moment)};
  log_.keep(alarm);
  runner_.log(LogLevel::warning, "alarm: " + alarm.text);
  open_.push_back({std::move(alarm)});
}

void Alarms::clear(job::Alarm& alarm) {
  alarm.cleared = job::time_now();
  log_.keep(alarm);
  runner_.log(LogLevel::info, "the alarm on " + alarm.name + " has cleared");
}

void Alarms::tell() {
  for (Open& open : open_) {
    job::Alarm& alarm = open.alarm;
    while ((alarm.told == Told::nothing || (alarm.told == Told::rise && alarm.cleared)) &&
           absl::Now() >= open.next_telling) {
      const bool is_rise = alarm.told == Told::nothing;
      const std::string what = alarm.kind == "object" ? alarm.name + " on the belt" : alarm.name + " out of its limit";
      const std::string text =
          is_rise ? alarm.text
                  : fmt::format("It cleared at {}. {}", clock_time(timing::to_moment(*alarm.cleared)), alarm.text);
      if (!runner_.alert(
              {alarm.id + (is_rise ? "-raised" : "-cleared"), (is_rise ? "ALARM: " : "ALARM CLEARED: ") + what, text,
               is_rise ? "alarm.raised" : "alarm.cleared", json_text(alarm.json()), alarm.kind + " " + alarm.name})) {
        open.next_telling = absl::Now() + grace_;
        break;
      }
      alarm.told = is_rise ? Told::rise : Told::end;
      log_.keep(alarm);
    }
  }
  std::erase_if(open_, [](const Open& open) { return open.alarm.told == Told::end; });
  runner_.metrics().alarms = std::ranges::count_if(open_, [](const Open& open) { return !open.alarm.cleared; });
}

std::string Alarms::clock_time(absl::Time moment) const {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", moment, runner_.timetable().calendar.zone());
}

}  // namespace velours::watch
