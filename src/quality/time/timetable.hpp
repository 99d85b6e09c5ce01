#pragma once

#include <filesystem>

#include "quality/time/calendar.hpp"
#include "quality/time/dater.hpp"
#include "quality/time/lots_file.hpp"
#include "quality/time/zone.hpp"
#include "velours/pipeline.hpp"

namespace velours::timing {

/// How a plant dates its photos and cuts its time.
struct Timetable {
  /// A step that says so has it among its own traits, under this name.
  static constexpr const char* trait = "timetable";

  /// That of the first step with lots, or else of the first, with the name patterns of all. Without any, it has the
  /// machine's days.
  static Timetable of(const Pipeline& pipeline);

  /// Reads the lots file as it is now, since a plant adds to it all day. Throws Error with the reason.
  void read_lots();
  /// Names the job's file as the lots file, if lots come by request.
  void take_requests_from(const std::filesystem::path& file);
  [[nodiscard]] Dater dater() const { return {calendar.zone(), patterns}; }

  Calendar calendar = Calendar::every(local_zone(), Calendar::day_seconds);
  std::vector<NamePattern> patterns;
  std::filesystem::path lots_file;  ///< Empty without lots.
  LotsFormat lots_format;
  bool takes_requests = false;
  std::string lots_stamp;  ///< Of the file as it was last read.
};

/// For Registry::new_locator.
std::unique_ptr<PhotoLocator> new_locator(const Pipeline& pipeline);

}  // namespace velours::timing
