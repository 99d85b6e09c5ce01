#pragma once

#include "jobs/watch/alarms.hpp"
#include "jobs/watch/camera_monitor.hpp"
#include "jobs/watch/headline.hpp"

namespace velours::watch {

/// The line as it is now: it works out the last minutes' figures, and keeps in the record what a screen shows. A screen
/// then costs the watch nothing.
class LiveView {
 public:
  /// `streams` show as cameras even before their first frame.
  LiveView(job::Runner& runner, CameraMonitor& cameras, const AlarmPlan& plan, Names streams);

  /// Summarises the cameras' recent photos, and has `alarms` judge them.
  void measure(Alarms& alarms);
  /// Takes the open lot's new figures.
  void take(const Headline& headline);
  /// In the next note, however lately the shown ones have changed.
  void show_latest_photos() { shown_.clear(); }
  /// Writes the note if it has changed, and every few seconds as a sign of life. No lot that ends after
  /// `earliest_waiting` is final.
  void publish(std::optional<Time> earliest_waiting);

 private:
  [[nodiscard]] const Composition* composition_in(const Results& summaries) const;
  // The limits' readings by the name of each camera.
  [[nodiscard]] Json recent_by_camera(const Composition& recent);
  [[nodiscard]] Json lot_by_camera(const Composition& lot);
  [[nodiscard]] Json photo_to_show(const std::string& name, const CameraMonitor::Camera& camera);
  [[nodiscard]] Json cameras_json();

  struct Shown {
    Json photo;
    absl::Time since = absl::InfinitePast();
  };

  job::Runner& runner_;
  CameraMonitor& cameras_;
  std::string composition_;
  std::chrono::seconds window_;
  Names streams_;
  Json lot_;
  Json recent_;
  Json lot_by_camera_ = Json::object();
  Json recent_by_camera_ = Json::object();
  std::map<std::string, Shown> shown_;  // by camera
  Json published_;
  absl::Time published_at_;
};

}  // namespace velours::watch
