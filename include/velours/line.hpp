// What a plant's screens and programs ask of a job's folder. All of it may be called while the job runs, from any
// thread, and throws Error if the folder has no job. docs/http-api.md describes the JSON.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "velours/composition.hpp"
#include "velours/pipeline.hpp"

namespace velours {

/// The job's state and verdict, with a watch's cameras and alarms. `lot` names a lot or day of the history, whose
/// verdict and figures then take the place of the job's. Throws Error if the history has none of that name.
VELOURS_API std::string status_json(const std::filesystem::path& job_folder, const std::string& lot = {});

/// That verdict, unless photos or people's work that are still to be counted could change it.
VELOURS_API std::optional<Verdict> final_verdict(const std::filesystem::path& job_folder, const std::string& lot = {});

/// An empty text lets everything through.
struct HistoryFilter {
  std::string kind = {};       ///< `lot`, `day`, `shift`, `slice` or `job`.
  std::string first_day = {};  ///< Such as "2026-06-01", by the plant's clocks.
  std::string last_day = {};
  std::map<std::string, std::string> fields = {};  ///< Columns of the lots file, each with the value that it must have.
};

/// The latest `most` entries of the history, the newest first, and what there is to filter by.
VELOURS_API std::string history_json(const std::filesystem::path& job_folder, const HistoryFilter& filter = {},
                                     std::size_t most = 5000);
/// All of them, the oldest first.
VELOURS_API std::string history_csv(const std::filesystem::path& job_folder, const HistoryFilter& filter = {});

/// In place of an entry's number: a batch as a whole, or a watch's open day or lot.
constexpr std::int64_t present_lot = 0;

/// The HTML page of an entry of the history. Throws Error if it has none.
VELOURS_API std::string read_report(const std::filesystem::path& job_folder, std::int64_t entry = present_lot);

// For a pipeline with `lots_by_request`. Both give the lot as JSON. A request that names its lot may be repeated.

/// Opens a lot now, and closes the one that is open. Throws Error if the id was used within two days.
VELOURS_API std::string open_lot(const std::filesystem::path& job_folder, const std::string& id,
                                 const std::map<std::string, std::string>& fields = {});
/// Closes the open lot now. Throws Error if there is none, or if `id` is given and is not a known lot's.
VELOURS_API std::string close_lot(const std::filesystem::path& job_folder, const std::string& id = {});

// Reviewing on a screen. A photo is named as in an ObjectChange, and review.hpp has the corrections.

/// An entry's figures, its audit, and some of its photos from `offset` on.
VELOURS_API std::string review_json(const std::filesystem::path& job_folder, std::int64_t entry = present_lot,
                                    std::size_t offset = 0);
/// A photo's objects with their outlines, as people have corrected them.
VELOURS_API std::string photo_json(const std::filesystem::path& job_folder, const std::string& photo);
/// Upright, and with no side longer than `longest_side`. Throws PhotoError if the file is gone or has changed.
VELOURS_API std::string photo_jpeg(const std::filesystem::path& job_folder, const std::string& photo, int longest_side);

/// Draws some of an entry's photos at random, to be checked one after another: as many as might settle its verdict.
/// Throws Error if its last round is unfinished, or no photo is left to draw.
VELOURS_API void draw_audit_round(const std::filesystem::path& job_folder, std::int64_t entry = present_lot);

enum class PhotoCheck {
  confirmed,  ///< Its objects, with their corrections, are right and complete.
  skipped,    ///< The person could not tell, so the intervals allow for anything in it.
  undone,
};

/// Throws Error unless the photo is the next of a round; or to undo, the one that was checked last.
VELOURS_API void check_photo(const std::filesystem::path& job_folder, const std::string& photo, PhotoCheck check,
                             const std::string& who = {});

/// Brings people's work into the figures of a finished batch, with the pipeline that its record keeps. It sends
/// nothing, and does no photo again. One thread at a time may use it.
class VELOURS_API SummaryUpdater {
 public:
  explicit SummaryUpdater(std::filesystem::path job_folder) : folder_(std::move(job_folder)) {}

  /// False if there was nothing to do, as for a watch. Throws Error if the pipeline can no longer be made, such as one
  /// with a host's steps or whose model is gone.
  bool update();

 private:
  std::filesystem::path folder_;
  std::string yaml_;
  std::optional<Pipeline> pipeline_;  // kept, since its models are slow to load
};

}  // namespace velours
