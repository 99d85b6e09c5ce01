#pragma once

#include <span>

#include "job/database.hpp"
#include "job/outcome.hpp"
#include "velours/job.hpp"

namespace velours::job {

/// A photo of this run.
struct Listed {
  const PhotoFile* file = nullptr;
  std::string stamp;
  bool done = false;                        ///< The record has its results.
  std::optional<std::string> failure = {};  ///< It is not to be tried again in this run.

  [[nodiscard]] bool is_to_do() const { return !done && !failure; }
};

/// job.sqlite, whose format docs/jobs.md describes. Each change is one transaction.
class Record : public OutputFolder::Notes {
 public:
  static constexpr const char* file_name = "job.sqlite";
  static constexpr int format_version = 1;

  enum class Mode { read, write };

  /// Throws Error if the file is no record, or one of a newer format. To write, it is created if need be.
  Record(const std::filesystem::path& folder, const Registry& registry, Mode mode);

  /// Deletes the record, damaged or not, and the files that it lists.
  static void discard(OutputFolder& folder, const Registry& registry);

  /// Empty while no results are stored.
  [[nodiscard]] Recipe recipe() const;
  /// Those that were `done`, `failed`, `waiting` or `unlisted` in the latest run.
  [[nodiscard]] std::vector<PhotoFile> photos(std::string_view state) const;
  [[nodiscard]] Version version(const PhotoFile& photo) const;
  [[nodiscard]] std::string failure(const PhotoFile& photo) const;
  [[nodiscard]] std::string camera_time(const PhotoFile& photo) const;
  /// As it was last done.
  [[nodiscard]] Outcome outcome(const PhotoFile& photo) const;
  [[nodiscard]] Results results(const Outcome& outcome) const;
  /// Its state is never `running`, which only the lock can tell.
  [[nodiscard]] JobStatus status();

  /// Photos that are not listed stay in the record, and count for nothing.
  void begin_run(const Recipe& recipe, std::span<const Listed> photos, const std::string& device);
  /// Adds to the photos of the run.
  void enlist(std::span<const Listed> photos);
  /// After a failure earlier results stay: the photo may be back as it was.
  void store(std::span<const Outcome> outcomes, const Usage& usage);
  /// For photos that were done elsewhere.
  void set_device(const std::string& device);
  void replace_usage(const Usage& usage);
  /// Empties `moves`.
  void store_moves(std::vector<MemoryMove>& moves);
  /// Notes a file as this run's before it is written, so that no crash leaves one that the record does not know.
  /// Throws Error if someone else's file has the name.
  void claim_file(const std::string& name);
  [[nodiscard]] std::string recall(const std::string& key) const override;
  void remember(const std::string& key, const std::string& value) override;
  /// Also deletes the files of earlier runs that this one did not claim.
  void finish_run(const Results& summaries, const Usage& usage, OutputFolder& folder);

 private:
  void create();
  void add_usage(const Usage& usage);
  void list(const Listed& photo);
  void replace_results(std::int64_t photo, const Outcome& outcome);
  [[nodiscard]] Outcome select_results(std::int64_t photo) const;
  void remove_unclaimed_files(OutputFolder& folder);

  Database database_;
  const Registry& registry_;
};

}  // namespace velours::job
