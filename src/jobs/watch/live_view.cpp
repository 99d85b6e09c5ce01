#include "jobs/watch/live_view.hpp"

#include <absl/time/clock.h>

#include "base/name_order.hpp"
#include "quality/statistics/figures.hpp"

namespace velours::watch {
namespace {

std::string time_text(absl::Time moment) { return utc_text(timing::to_time(moment)); }

}  // namespace

LiveView::LiveView(job::Runner& runner, CameraMonitor& cameras, const AlarmPlan& plan, Names streams)
    : runner_(runner),
      cameras_(cameras),
      composition_(plan.composition),
      window_(plan.window),
      streams_(std::move(streams)) {}

/// Null unless it has its series, which a host's own composition lacks.
const Composition* LiveView::composition_in(const Results& summaries) const {
  for (const auto& [source, value] : summaries.values) {
    if (source.step == composition_ && value.type() == Composition::type_name && value.get<Composition>().series)
      return &value.get<Composition>();
  }
  return nullptr;
}

/// A few minutes are too little for the composition to tell guessed cameras apart.
Json LiveView::recent_by_camera(const Composition& recent) {
  Json readings = Json::object();
  for (const auto& [name, camera] : cameras_.cameras()) {
    std::set<std::string> own;
    for (const auto& [moment, shot] : camera.recent) own.insert(shot.file.name);
    readings[name] = readings_json(read_limits(recent, [&](const Sample& photo) { return own.contains(photo.name); }));
  }
  return readings;
}

Json LiveView::lot_by_camera(const Composition& lot) {
  Json readings = Json::object();
  for (const auto& [name, camera] : cameras_.cameras()) {
    if (const auto index = camera_in(*lot.series, camera.recent.rbegin()->second.file.name, name))
      readings[name] = readings_json(read_limits(lot, [&](const Sample& photo) { return photo.camera == index; }));
  }
  return readings;
}

void LiveView::measure(Alarms& alarms) {
  const auto shots = cameras_.recent_photos();
  if (shots.empty()) return;
  std::vector<PhotoFile> files;
  for (const auto& [moment, shot] : shots) {
    if (auto file = present_file(runner_.record(), shot.file, shot.checksum)) files.push_back(std::move(*file));
  }
  std::ranges::stable_sort(files, comes_before, &PhotoFile::name);
  std::vector<job::Listed> photos;
  photos.reserve(files.size());
  for (const PhotoFile& file : files) photos.push_back({&file, {}, true});
  Results summaries;
  runner_.quietly([&] {
    runner_.session().begin_lot({.is_open = true, .writes_files = false, .summaries = Names{composition_}});
    runner_.replay_in_time_order(photos);
    summaries = runner_.session().finish();
  });
  const Composition* composition = composition_in(summaries);
  const std::vector<Reading> readings = composition != nullptr ? read_limits(*composition) : std::vector<Reading>();
  const absl::Time latest = shots.rbegin()->first;
  alarms.judge(readings, shots.begin()->first, latest);
  if (composition == nullptr) return;
  recent_ = {{"seconds", window_.count()},
             {"until", time_text(latest)},
             {"photos", files.size()},
             {"limits", readings_json(readings)},
             {"shares", figures_of(*composition)["shares"]}};
  recent_by_camera_ = recent_by_camera(*composition);
}

void LiveView::take(const Headline& headline) {
  const std::optional<Period>& period = headline.period();
  if (!period) return;
  const job::HistoryEntry entry{.owner = {},
                                .kind = period->lot ? "lot" : "day",
                                .name = period->name,
                                .facts = period->facts(),
                                .day = period->day,
                                .figures = job::figures_in(headline.summaries()),
                                .report = job::report_in(headline.summaries())};
  lot_ = entry.json();
  lot_["as_of"] = time_text(absl::Now());
  lot_["report"] = entry.report;
  if (const auto& span = headline.span_of_photos())
    lot_["photo_span"] = {span->start.time_since_epoch().count(), span->end.time_since_epoch().count()};
  const Composition* composition = composition_in(headline.summaries());
  lot_by_camera_ = composition != nullptr ? lot_by_camera(*composition) : Json::object();
}

/// Each photo that pages show is decoded again by the server, on the cores that the watch needs.
Json LiveView::photo_to_show(const std::string& name, const CameraMonitor::Camera& camera) {
  const auto& [moment, shot] = *camera.recent.rbegin();
  Json latest{{"name", shot.file.name}, {"checksum", shot.checksum}, {"time", time_text(moment)}};
  Shown& shown = shown_[name];
  if (latest != shown.photo && absl::AbsDuration(absl::Now() - shown.since) >= absl::Seconds(3))
    shown = {std::move(latest), absl::Now()};
  return shown.photo;
}

Json LiveView::cameras_json() {
  Json list = Json::array();
  const auto& cameras = cameras_.cameras();
  std::erase_if(shown_, [&](const auto& shown) { return !cameras.contains(shown.first); });
  for (const auto& [name, camera] : cameras) {
    list.push_back({{"name", name},
                    {"alive_until", time_text(camera.alive_until())},
                    {"photo", photo_to_show(name, camera)},
                    {"recent", recent_by_camera_.value(name, Json::array())},
                    {"lot", lot_by_camera_.value(name, Json::array())}});
  }
  for (const std::string& name : streams_) {
    if (!cameras.contains(name))
      list.push_back(
          {{"name", name}, {"alive_until", ""}, {"photo", nullptr}, {"recent", Json::array()}, {"lot", Json::array()}});
  }
  return list;
}

void LiveView::publish(std::optional<Time> earliest_waiting) {
  const job::Metrics& metrics = runner_.metrics();
  Json live{{"lot", lot_},
            {"recent", recent_},
            {"cameras", cameras_json()},
            {"waiting", metrics.waiting},
            {"earliest_waiting", earliest_waiting ? Json(earliest_waiting->time_since_epoch().count()) : Json()},
            {"undelivered", metrics.undelivered}};
  if (live == published_ && absl::AbsDuration(absl::Now() - published_at_) < absl::Seconds(5)) return;
  published_ = live;
  published_at_ = absl::Now();
  live["updated"] = time_text(published_at_);
  runner_.record().remember(job::Record::live, json_text(live));
}

}  // namespace velours::watch
