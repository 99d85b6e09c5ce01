#pragma once

#include "jobs/corrections.hpp"
#include "jobs/identity.hpp"
#include "jobs/record.hpp"
#include "quality/statistics/audit_labels.hpp"

namespace velours::job {

/// Brings people's work to a job's photos as they are replayed. The record's own results stay as the model gave them.
class Reviewer {
 public:
  using Audits = std::vector<std::shared_ptr<const AuditLabels>>;

  Reviewer() = default;
  /// Throws Error if an audit's file is just as it was drawn. `record` must outlive it.
  Reviewer(const std::filesystem::path& folder, const Record& record, ReviewedObjects objects, const Recipe& recipe,
           Audits audits);

  static Audits audits_of(const Pipeline& pipeline);

  [[nodiscard]] bool is_empty() const {
    return corrections_.empty() && contents_.draws.empty() && contents_.rounds.empty() && audits_.empty();
  }
  [[nodiscard]] const ReviewFile::Contents& contents() const { return contents_; }

  /// Has the job remember the audits that have begun, so that no later run passes without them.
  void remember_audits(const std::filesystem::path& folder) const;

  /// Changes with each correction of the photo with these contents, and with its audit. Empty if it has neither.
  [[nodiscard]] std::string state_of(const std::string& checksum) const;
  /// The checksums of all photos that have or had such a state.
  [[nodiscard]] std::set<std::string> reviewed_photos() const;
  [[nodiscard]] bool awaits_check(const std::string& checksum) const;

  /// Changes with the files that compositions have under `audit`. Empty without any.
  [[nodiscard]] std::string state_of_labels() const;
  /// The same, of the files that list this photo.
  [[nodiscard]] std::string state_of_labels(const PhotoFile& file, const std::string& checksum) const;

  /// Corrects the results of the photo with these contents, and gives `photo` its review.
  void review(const std::string& checksum, PhotoInfo& photo, Results& results);

  /// Sentences on the corrections that could not be made.
  std::set<std::string> warnings;

 private:
  /// A photo's chance of being taken by one draw or round that has begun.
  struct Chance {
    Time when;
    double value = 0;
  };

  struct DrawnPhoto {
    Review review;
    Time when;
    std::optional<std::string> outcome = {};  ///< Only of a photo in a round.
  };

  void take_draw(const ReviewFile::Draw& draw, const Names& files);
  void take_round(const ReviewFile::Round& round, const Names& files);
  [[nodiscard]] std::optional<Instances> confirmed_objects(const std::string& checksum) const;
  [[nodiscard]] bool is_listed(const std::string& checksum) const;

  const Record* record_ = nullptr;
  ReviewedObjects objects_;
  Audits audits_;
  ReviewFile::Contents contents_;
  std::multimap<std::string, std::size_t> corrections_;  // those that hold, by the photo's checksum
  std::multimap<std::string, Chance> chances_;           // by the same, as is the next
  std::map<std::string, DrawnPhoto> drawn_;
  std::map<std::string, Chance> round_chances_;                 // by the round's id
  std::multimap<std::string, std::string> corrected_contents_;  // by the photo's name
  std::optional<Time> first_draw_;                              // of the audits that have begun
};

}  // namespace velours::job
