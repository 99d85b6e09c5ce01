// What time_split, tree and report give. A job does not store them: they are made again on each run.
#pragma once

#include "velours/check.hpp"
#include "velours/composition.hpp"
#include "velours/photo.hpp"

namespace velours {

struct TimeSlice {
  enum class Kind {
    period,      ///< An hour, a shift or a lot.
    gap,         ///< Periods in a row that have no photo.
    unassigned,  ///< Photos outside every shift or lot.
    undated,
  };

  /// A moment, and how the plant's clocks showed it, such as "2026-03-29T03:00:00+02:00".
  struct Edge {
    Time time;
    std::string local;
  };

  Kind kind = Kind::period;
  std::string name;
  std::optional<Edge> start = {};  ///< Periods and gaps have both. The end is not part of the slice.
  std::optional<Edge> end = {};
  double longest_pause_seconds = 0;  ///< Without a photo, between the edges.
  /// The photos begin or end in it, and it is no shift or lot that the plant declared.
  bool is_cut_by_the_job = false;
  Composition composition = {};
  std::map<std::string, std::string> fields = {};  ///< A lot's other columns in the lots file.
};

VELOURS_API std::string_view to_string(TimeSlice::Kind kind);

struct VELOURS_API TimeSlices {
  static constexpr const char* type_name = "time_slices";

  std::string zone;
  bool are_lots = false;
  std::vector<TimeSlice> items = {};  ///< In the order of time, then the unassigned and the undated.
  std::vector<std::string> undated_photos = {};
  std::vector<std::string> remarks = {};
  /// Of the first and the last photo, such as "2026-06-01 to 2026-06-02". Empty if all are undated.
  std::string days = {};
  bool are_shifts = false;

  /// The names of the slices with this verdict, gaps aside.
  [[nodiscard]] std::vector<std::string> names_with(Verdict verdict) const;
  /// A sentence that names the slices that fail, if any does.
  [[nodiscard]] std::optional<std::string> remark_on_failures() const;

  /// What the step's JSON file holds.
  [[nodiscard]] std::string json() const;
  [[nodiscard]] Overview overview(const std::string& step) const;
};

/// For a body's constructor: the step tells jobs how the plant dates its photos and cuts its time, as a `time_split`
/// step does. A watch then closes those days or lots. `rules` is a map of `time_split`'s parameters.
VELOURS_API void slice_time(Check& check, const Setting& rules);

/// A small picture of one object, from its best view.
struct Thumbnail {
  std::string photo;
  int instance_id = 0;
  std::string class_name;
  Rect rect;
  std::int64_t area = 0;
  std::string jpeg = {};
  std::optional<Time> time = {};  ///< Of the photo.
};

struct VELOURS_API CropTree {
  static constexpr const char* type_name = "crop_tree";

  /// A group or a class. One that two groups name has its contents under the first.
  struct Branch {
    std::string name;
    std::int64_t count = 0;
    std::optional<double> area_share;
    std::vector<Branch> branches = {};
    std::vector<std::vector<Thumbnail>> look_alikes = {};  ///< A sample of a class, the largest set first.
  };

  std::vector<Branch> branches;

  /// What the step's JSON file holds, which has no pictures.
  [[nodiscard]] std::string json() const;
};

struct VELOURS_API ReportPage {
  static constexpr const char* type_name = "report_page";

  std::string title;
  std::string file_name;
  std::string html;
  Composition composition;
  std::optional<TimeSlices> slices;

  /// {"title", "html"}
  [[nodiscard]] std::string json() const;
};

}  // namespace velours
