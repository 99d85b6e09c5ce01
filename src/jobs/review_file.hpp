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

  /// An audit on the line's page. Its photos are checked in the order of the draw, so those that have been checked are
  /// a random sample at any moment.
  struct Round {
    struct Photo {
      std::string checksum;
      std::string outcome = {};  ///< `confirmed`, `skipped`, or empty until its turn.
    };

    Time when;
    std::size_t candidates = 0;
    std::vector<Photo> photos = {};
    std::string id = {};

    /// How many photos have their outcome, which is also the place of the next one.
    [[nodiscard]] std::size_t checked() const;
    [[nodiscard]] bool is_finished() const { return checked() == photos.size(); }
  };

  /// All that the file holds.
  struct Contents {
    std::vector<StoredCorrection> corrections;  ///< The oldest first.
    std::vector<Draw> draws;
    std::vector<Round> rounds;
    /// The photos that were exported for training, each with the checksums of the job's files at that time.
    std::multimap<std::string, std::string> exported;
    /// Open if there are rounds. What grows with all their candidates and labels is looked up when it is needed.
    std::shared_ptr<Database> database;

    /// The ids of the rounds that could have drawn the photo.
    [[nodiscard]] Names rounds_open_to(const std::string& checksum) const;
    /// Its instances as the model then gave them, stored. Empty unless it was confirmed.
    [[nodiscard]] std::string confirmed_objects(const std::string& checksum) const;
    /// The checksums of the photos that any draw or round took.
    [[nodiscard]] std::set<std::string> drawn() const;
    /// Whether a model with these files may have been trained on the photo.
    [[nodiscard]] bool may_be_trained_on(const std::string& checksum, const Names& files) const;
  };

  /// Empty if the folder has no such file.
  static Contents read(const std::filesystem::path& folder);

  /// It changes with the file.
  static std::string stamp(const std::filesystem::path& folder);
  /// It changes with each correction and check, and only with those. Empty without any.
  static std::string revision(const std::filesystem::path& folder);

  /// To write. The file is created if need be.
  explicit ReviewFile(const std::filesystem::path& folder);

  /// Gives it its number and its time. An added object's id follows from that number.
  Correction add(const StoredCorrection& stored);
  /// Throws Error if there is none of that number, or it is undone already.
  Correction undo(std::int64_t number, const std::string& who);
  void add(const Draw& draw);
  void add(const Round& round, const Names& candidates);
  /// Gives a round's photo its outcome, or takes that back with an empty one. False, and nothing changes, unless it is
  /// the next to be checked, or else the last that was.
  bool check(const std::string& checksum, const std::string& outcome, std::string_view objects, const std::string& who);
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
