// People's work on a job: audits and corrections. docs/audits.md is the guide.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "velours/capture.hpp"
#include "velours/export.hpp"
#include "velours/geometry.hpp"

namespace velours {

/// One object that was renamed, removed or added.
struct Correction {
  std::int64_t number = 0;  ///< From 1, in the order in which the job got them.
  std::string photo;
  int object = 0;    ///< Its instance's id.
  std::string from;  ///< The class that it had. Empty if it was added.
  std::string to;    ///< Empty if it was removed.
  std::string who;
  Time when = {};
  std::string undone_by = {};  ///< Empty while it holds.
  std::optional<Time> undone_when = {};
};

/// Such as "renamed object 3 from metal to plastic".
VELOURS_API std::string to_string(const Correction& correction);

/// In ISO 8601 and UTC, to the second.
VELOURS_API std::string utc_text(Time time);

struct ObjectChange {
  std::string photo;                ///< As the job names it, or its path or checksum.
  std::optional<int> object = {};   ///< The id of the one to rename or remove. None adds one.
  std::string class_name = {};      ///< Empty removes it.
  std::vector<Point> outline = {};  ///< Of the one to add, in the photo's pixels: a polygon, or a box's two corners.
  std::string who = {};             ///< By default the user that runs the process.
};

struct PhotoObject {
  int id = 0;
  std::string class_name;
  float score = 0;
  Box box;
  bool is_corrected = false;
};

// These may be called while the job runs. Its figures follow at its next run or a watch's next refresh, and no photo is
// done again. Each throws Error if the job, the photo, the object or the class is unknown.

VELOURS_API std::vector<PhotoObject> list_objects(const std::filesystem::path& job_folder, const std::string& photo);
VELOURS_API Correction correct_object(const std::filesystem::path& job_folder, const ObjectChange& change);
VELOURS_API Correction undo_correction(const std::filesystem::path& job_folder, std::int64_t number,
                                       const std::string& who = {});
/// Those that were undone too.
VELOURS_API std::vector<Correction> list_corrections(const std::filesystem::path& job_folder);

struct LabelledFolder {
  std::size_t photos = 0;
  std::size_t objects = 0;
  std::filesystem::path labels_file;
  std::vector<std::string> remarks;  ///< Sentences, such as how many photos would settle the verdict.
};

/// Draws photos at random, notes the draw in the job's folder, and writes them to `folder` with the model's outlines as
/// labels.json. Without a number, it draws as many as might settle the verdict. Throws Error if `folder` already has
/// labels.
VELOURS_API LabelledFolder draw_audit(const std::filesystem::path& job_folder, std::optional<std::size_t> photos,
                                      const std::filesystem::path& folder);

/// Writes the photos that are most worth labelling to `folder` in the same way: doubtful, unlike each other and those
/// that were written before, and rich in rare classes. They are for training, and measure no model.
VELOURS_API LabelledFolder pick_photos(const std::filesystem::path& job_folder, std::size_t photos,
                                       const std::filesystem::path& folder);

/// Writes the corrected and the audited photos to `folder` in the same way. From then on they are no evidence for any
/// other model than the job's present one, since it may have been trained on them.
VELOURS_API LabelledFolder export_training_set(const std::filesystem::path& job_folder,
                                               const std::filesystem::path& folder);

}  // namespace velours
