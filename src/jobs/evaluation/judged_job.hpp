#pragma once

#include <map>

#include "base/names.hpp"
#include "jobs/reader.hpp"
#include "jobs/record.hpp"
#include "velours/composition.hpp"
#include "velours/instances.hpp"

namespace velours::evaluation {

/// One step's instances in a job's record.
class JudgedJob {
 public:
  /// Throws Error if `step` gives no instances, or if it is empty and no one step is the last that does.
  JudgedJob(const std::filesystem::path& folder, const std::string& step);

  [[nodiscard]] const JobStatus& status() const { return status_; }
  [[nodiscard]] const std::string& step() const { return name_; }
  /// Whether a step that provides trait::refined has worked on the instances.
  [[nodiscard]] bool is_refined() const;
  /// Whether no other step reads them and gives instances.
  [[nodiscard]] bool is_last() const { return contains(last_, name_); }
  [[nodiscard]] std::vector<PhotoFile> done_photos() const { return record_.photos("done"); }
  [[nodiscard]] std::vector<PhotoFile> failed_photos() const { return record_.photos("failed"); }
  [[nodiscard]] std::string trained_on() const { return record_.recall(job::Record::trained_on); }
  [[nodiscard]] job::Recipe recipe() const { return record_.recipe(); }
  [[nodiscard]] std::string checksum(const PhotoFile& photo) const { return record_.version(photo).checksum; }
  /// Null unless the job has exactly one.
  [[nodiscard]] const Composition* composition() const;
  [[nodiscard]] Instances instances(const PhotoFile& photo) const;
  /// Its pixels are refused if it is no longer the one that the job saw.
  [[nodiscard]] Photo reopen(const PhotoFile& photo) const;

 private:
  Registry registry_;
  JobStatus status_;
  job::Record record_;
  job::PhotoReader reader_;
  std::string name_;
  Names last_;
};

}  // namespace velours::evaluation
