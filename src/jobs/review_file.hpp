#pragma once

#include <map>
#include <set>

#include "base/names.hpp"
#include "jobs/database.hpp"
#include "velours/mask.hpp"
#include "velours/review.hpp"

namespace velours::job {

/// The record's second file, with people's work. It knows photos by their contents and objects by their outlines, so it
/// outlasts a move, a restart and a new model. Several processes may write it. docs/audits.md describes its tables.
class ReviewFile {
 public:
  static constexpr const char* file_name = "job.review.sqlite";

  struct StoredCorrection {
    Correction correction;
    std::string checksum;  ///< Of the photo.
    Mask mask = Mask();
  };

  struct Draw {
    Time when;
    Names candidates;  ///< The checksums of the photos that it was made from.
    std::set<std::string> drawn;
    std::string unchecked_labels = {};  ///< The checksum of the file that was written for it.
    std::string id = {};
    bool has_come_back = false;  ///< A run has had its audit.
  };

  /// All that the file holds.
  struct Contents {
    std::vector<StoredCorrection> corrections;  ///< The oldest first.
    std::vector<Draw> draws;
    /// The photos that were exported for training, each with the checksums of the job's files at that time.
    std::multimap<std::string, std::string> exported;

    /// The checksums of the photos that any draw took.
    [[nodiscard]] std::set<std::string> drawn() const;
    /// Whether a model with these files may have been trained on the photo.
    [[nodiscard]] bool may_be_trained_on(const std::string& checksum, const Names& files) const;
  };

  /// Empty if the folder has no such file.
  static Contents read(const std::filesystem::path& folder);

  /// To write. The file is created if need be.
  explicit ReviewFile(const std::filesystem::path& folder);

  /// Gives it its number and its time. An added object's id follows from that number.
  Correction add(const StoredCorrection& stored);
  /// Throws Error if there is none of that number, or it is undone already.
  Correction undo(std::int64_t number, const std::string& who);
  void add(const Draw& draw);
  void mark_come_back(const Draw& draw);
  void mark_exported(const Names& checksums, const Names& files);
  /// Adds what another job has and this one lacks, undoing included.
  void merge(const std::filesystem::path& other_folder);

 private:
  Database database_;
};

/// Added objects have ids from here on, which no detector gives.
constexpr int first_added_id = 1'000'000;

Time time_now();

}  // namespace velours::job
