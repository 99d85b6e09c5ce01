#pragma once

#include "jobs/reader.hpp"
#include "jobs/record.hpp"
#include "jobs/review/labelled_photos.hpp"
#include "jobs/reviewer.hpp"
#include "velours/composition.hpp"
#include "velours/frame_signature.hpp"

namespace velours::job {

/// A job's objects as people see them, with their corrections. It may be running.
class ReviewedJob {
 public:
  struct Shot {
    PhotoFile file;
    std::string checksum;
    PhotoInfo info;  ///< With its review.
    Instances instances;
    std::optional<FrameSignature> signature = {};  ///< None if no step of the job reads it.
  };

  /// Throws Error if the folder has no job with instances.
  explicit ReviewedJob(const std::filesystem::path& folder);

  /// By its checksum, its name, its path, or its file's name if no other has that. Throws Error otherwise.
  [[nodiscard]] PhotoFile find(const std::string& photo) const;
  /// One for each checksum, without those that the composition left out as stops. Throws Error if there is none.
  [[nodiscard]] std::map<std::string, PhotoFile> distinct_photos() const;
  /// The same of some photos, whose summaries are in a sub-folder or at the top.
  [[nodiscard]] std::map<std::string, PhotoFile> distinct_among(std::span<const PhotoFile> photos,
                                                                const std::string& sub_folder) const;
  [[nodiscard]] Shot shot_of(const PhotoFile& file);
  /// Adds the photos with their objects to `written`, and gives their checksums.
  Names write(std::vector<PhotoFile> files, LabelledPhotos& written);
  /// Its pixels are refused if it is no longer the one that the job saw.
  [[nodiscard]] Photo reopen(const Shot& shot) const { return reader_.reopen(shot.file, shot.checksum); }
  [[nodiscard]] Photo reopen(const PhotoFile& file) const {
    return reader_.reopen(file, record_.version(file).checksum);
  }
  /// Null until the job has been summarised, or if it has none.
  [[nodiscard]] const Composition* composition();
  /// Reads the files that the composition named under `audit`. Null without any.
  std::shared_ptr<const AuditLabels> read_audit();

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] const Record& record() const { return record_; }
  [[nodiscard]] Record& record() { return record_; }
  [[nodiscard]] const Registry& registry() const { return registry_; }
  [[nodiscard]] const ReviewedObjects& objects() const { return objects_; }
  [[nodiscard]] const ReviewFile::Contents& review() const { return reviewer_.contents(); }

 private:
  std::filesystem::path folder_;
  Registry registry_;
  Record record_;
  std::optional<Results> summaries_;  // read when they are first needed
  PhotoReader reader_;
  ReviewedObjects objects_;
  Reviewer reviewer_;
};

}  // namespace velours::job
