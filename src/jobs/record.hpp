#pragma once

#include <span>

#include "jobs/database.hpp"
#include "jobs/stored_result.hpp"
#include "quality/outputs/sender.hpp"
#include "velours/job.hpp"

namespace velours::job {

/// The path by which a job knows a photo whose own has gone to another.
inline std::string former_path(const std::string& path, std::string_view tag) {
  return path + "#was=" + std::string(tag);
}

/// From a row of the table `photos` that starts with path, name and given_time.
inline PhotoFile photo_in(const Database::Query& row) {
  return {.path = row.text(0), .name = row.text(1), .time = row.time(2)};
}

/// A photo of this run.
struct Listed {
  const PhotoFile* file = nullptr;
  std::string stamp;
  bool done = false;                        ///< The record has its results.
  std::optional<std::string> failure = {};  ///< It is not to be tried again in this run.

  [[nodiscard]] bool is_to_do() const { return !done && !failure; }
};

/// Where a watch has a photo in time. One that failed without a time of its own has its two neighbours'.
struct Placing {
  std::optional<Time> moment = {};
  std::optional<Time> next_moment = {};  ///< Only a failed photo has one, and only once a later photo has come.

  bool operator==(const Placing&) const = default;
};

/// job.sqlite, whose format docs/jobs.md describes. Each change is one transaction.
class Record : public OutputFolder::Notes, public outputs::Queue {
 public:
  static constexpr const char* file_name = "job.sqlite";
  /// The key of a note that a watch leaves.
  static constexpr const char* watched_since = "watched since";
  /// That of another, which a restart deletes.
  static constexpr const char* latest_cameras = "latest cameras";

  /// That of the JSON with a watch's open lot and cameras. It is empty unless the latest run was a watch.
  static constexpr const char* live = "live";
  /// That of ReviewFile::revision as the figures have it.
  static constexpr const char* review_taken = "review taken";
  /// That of the JSON with the lots `file` that a watch has read, its `stamp`, and the `starts` of its unsettled lots
  /// by id.
  static constexpr const char* lots_taken = "lots taken";
  /// That of the latest run's pipeline as YAML, without the steps that send.
  static constexpr const char* pipeline = "pipeline";
  /// That of a note which is not empty if that pipeline has `lots_by_request`.
  static constexpr const char* takes_requests = "takes requests";
  /// That of the name of that pipeline's time zone.
  static constexpr const char* zone = "zone";

  /// That of a note with the starts of the checksums of the photos that the models have learnt, and a space after each.
  static constexpr const char* trained_on = "trained on";

  static constexpr const char* why_lost = "a restart or --keep-days discarded its results, and it has left the folder";

  enum class Mode { read, write };

  /// What the record knows of a photo as it was last done, but for its results. If it has only ever failed, it has no
  /// checksum.
  struct Entry {
    Version version = {};
    bool is_discarded = false;  ///< A restart has deleted its results.
    Capture capture = {};
    std::optional<Time> arrival = {};    ///< As a StoredResult's.
    std::optional<Time> file_time = {};  ///< The file's date when these contents were first met.
    Placing placing = {};
    std::optional<std::string> filed_as = {};  ///< As in Filing.
  };

  /// Throws Error if the file is no record, or one of a newer format. To write, it is created or migrated if need be.
  Record(const std::filesystem::path& folder, const Registry& registry, Mode mode);

  /// Deletes the record, damaged or not, and the files that it lists. Of a watch it keeps which photos there were and
  /// what was mailed, so that no open day passes without them.
  static void discard(OutputFolder& folder, const Registry& registry);

  /// Empty while no results are stored.
  [[nodiscard]] Recipe recipe() const;
  /// Those that were `done`, `failed`, `waiting` or `unlisted` in the latest run.
  [[nodiscard]] std::vector<PhotoFile> photos(std::string_view state) const;
  /// The unlisted photos that have results, unless the latest run had their contents under another name.
  [[nodiscard]] std::vector<PhotoFile> departed() const;
  /// Those of a watch whose results a restart discarded, and that have not been done again.
  [[nodiscard]] std::vector<PhotoFile> lost() const;
  /// The only photo with these contents. If there are several, those of that name: a step may go by the name.
  [[nodiscard]] std::vector<PhotoFile> photos_with(const std::string& checksum, const std::string& name) const;
  /// One that is among the latest run's, and done.
  [[nodiscard]] std::optional<PhotoFile> done_photo_with(const std::string& checksum) const;
  [[nodiscard]] bool has_contents(const std::string& checksum) const;
  [[nodiscard]] bool has_stamp_like(const std::string& start) const;
  [[nodiscard]] Entry entry(const PhotoFile& photo) const;
  /// Empty unless its results are stored.
  [[nodiscard]] Version version(const PhotoFile& photo) const;
  [[nodiscard]] std::string failure(const PhotoFile& photo) const;
  /// As it was last done.
  [[nodiscard]] StoredResult stored_result(const PhotoFile& photo) const;
  [[nodiscard]] Results results(const StoredResult& result) const;
  /// Its state is never `running`, which only the lock can tell.
  [[nodiscard]] JobStatus status();

  [[nodiscard]] bool is_of_a_watch() const { return !recall(live).empty(); }
  /// For the classes that keep the record's other tables.
  [[nodiscard]] Database& database() { return database_; }

  /// Photos that are not listed stay in the record.
  void begin_run(const Recipe& recipe, std::span<const Listed> photos, const std::string& device, bool is_watch);
  /// All of `work` or none of it, at the cost of one wait for the disk.
  void transaction(const std::function<void()>& work) { database_.transaction(work); }
  /// Adds to the photos of the run.
  void enlist(std::span<const Listed> photos);
  /// Takes one out, and keeps its results.
  void unlist(const PhotoFile& photo);
  /// After a failure earlier results stay: the photo may be back as it was. Another photo that had the name stays too:
  /// it becomes unlisted, under a path of its own, and is returned.
  std::vector<PhotoFile> store(std::span<const StoredResult> stored_results, const Usage& usage,
                               const std::function<bool(const PhotoFile&, const StoredResult&)>& is_another_photo);
  /// Adds an unlisted photo of another job.
  void store_departed(const PhotoFile& photo, const StoredResult& result);
  /// Gives the results of one photo to another, which has none.
  void move(const PhotoFile& from, const PhotoFile& to);
  /// For photos that were done elsewhere.
  void set_device(const std::string& device);
  void replace_usage(const Usage& usage);
  /// Empties `moves`.
  void store_moves(std::vector<MemoryMove>& moves);
  /// Notes a file as this run's before it is written, so that no crash leaves one that the record does not know.
  /// Throws Error if someone else's file has the name.
  void claim_file(const std::string& name);
  [[nodiscard]] bool has_file(const std::string& name) const;
  /// Those that runs have written into a sub-folder.
  [[nodiscard]] std::vector<std::string> files_in(const std::string& sub_folder) const;
  /// For when the summaries begin again, and may write other files.
  void forget_claims();
  [[nodiscard]] std::string recall(const std::string& key) const override;
  void remember(const std::string& key, const std::string& value) override;
  void enqueue(const std::string& step, const std::string& subject, const std::string& news,
               const outputs::Message& message) override;
  /// Also deletes the files of earlier runs that this one did not claim.
  void finish_run(const Results& summaries, const Usage& usage, OutputFolder& folder);

 private:
  void create();
  void discard_results();
  [[nodiscard]] std::vector<PhotoFile> select_photos(std::string_view condition, const auto&... arguments) const;
  PhotoFile set_aside(PhotoFile photo);
  void store_failure(const StoredResult& result);
  void store_results(const StoredResult& result);
  void add_usage(const Usage& usage);
  void list(const Listed& photo);
  void replace_results(std::int64_t photo, const StoredResult& result);
  [[nodiscard]] StoredResult select_results(std::int64_t photo) const;
  void remove_unclaimed_files(OutputFolder& folder);

  Database database_;
  const Registry& registry_;
};

}  // namespace velours::job
