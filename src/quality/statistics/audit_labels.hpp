#pragma once

#include "quality/statistics/review.hpp"
#include "types/label_files/label_set.hpp"

namespace velours {

/// The files that a composition names under `audit`.
class AuditLabels {
 public:
  struct File {
    std::string path;
    std::string checksum;  ///< As it was read.
    labels::LabelSet set;
  };

  /// Among a step's own traits, a `std::shared_ptr<const AuditLabels>`.
  static constexpr const char* trait_name = "audit";

  /// How the name of an exported photo ends, before its extension. Tools change names, but leave such a part alone. It
  /// also keeps one lot's labels from another's photos of the same names.
  static std::string tag_of(const std::string& checksum);
  /// Those of the set's photos that have one.
  static std::map<std::string, const labels::LabelledPhoto*> by_tag(const labels::LabelSet& set);

  /// `takes_boxes` if the model gives boxes too.
  AuditLabels(Names classes, bool takes_boxes) : classes_(std::move(classes)), takes_boxes_(takes_boxes) {}

  /// Throws Error if it is no COCO file, or has objects of another class or boxes that it cannot take.
  void add(const std::filesystem::path& file, std::string checksum);

  [[nodiscard]] const std::deque<File>& files() const { return files_; }
  [[nodiscard]] Names paths() const;
  [[nodiscard]] std::size_t photo_count() const;

  /// Null if no file lists the photo by its tag. A later file comes first.
  [[nodiscard]] const labels::LabelledPhoto* find(const std::string& checksum) const;
  /// By its tag, or else by its name.
  [[nodiscard]] const labels::LabelledPhoto* find(const PhotoInfo& photo) const;
  /// That of the file which has the labels of the photo with these contents. Empty if none has.
  [[nodiscard]] std::string checksum_for(const PhotoInfo& photo, const std::string& contents) const;
  /// Disjoint, with the pipeline's spelling of each class, and marked as corrected. Those corrections in `found` that
  /// its review's baseline lacks come on top.
  [[nodiscard]] Instances instances(const labels::LabelledPhoto& listed, const Photo& photo, const Review& review,
                                    const Instances& found) const;

 private:
  [[nodiscard]] const labels::LabelledPhoto* find(const PhotoInfo& photo, const std::string& contents) const;

  Names classes_;
  bool takes_boxes_;
  std::deque<File> files_;
  std::map<std::string, const labels::LabelledPhoto*> by_tag_;
};

}  // namespace velours
