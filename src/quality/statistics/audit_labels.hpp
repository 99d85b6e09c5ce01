#pragma once

#include "types/label_files/label_set.hpp"

namespace velours {

/// The files that a composition names under `audit`.
class AuditLabels {
 public:
  /// Among a step's own traits, a `std::shared_ptr<const AuditLabels>`.
  static constexpr const char* trait_name = "audit";

  explicit AuditLabels(Names classes) : classes_(std::move(classes)) {}

  /// Throws Error if it is no COCO file, or has objects of another class.
  void add(const std::filesystem::path& file);

  [[nodiscard]] const Names& files() const { return files_; }

  /// Null if no file lists the photo. It goes by its review's name, if it has one. A later file comes first.
  [[nodiscard]] const labels::LabelledPhoto* find(const PhotoInfo& photo) const;
  /// Disjoint, with the pipeline's spelling of each class, and marked as corrected.
  [[nodiscard]] Instances instances(const labels::LabelledPhoto& listed, const Photo& photo, Size size) const;

 private:
  Names classes_;
  Names files_;
  std::deque<labels::LabelSet> sets_;
};

}  // namespace velours
