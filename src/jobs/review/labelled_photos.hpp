#pragma once

#include "types/label_files/coco_writer.hpp"
#include "velours/photo.hpp"
#include "velours/review.hpp"

namespace velours::job {

/// Writes photos and their objects as a folder that labelling tools and trainers take.
class LabelledPhotos {
 public:
  static constexpr const char* labels_name = "labels.json";

  /// Throws Error if the folder holds anything, which may be someone's work.
  LabelledPhotos(const std::filesystem::path& folder, const Names& classes);
  LabelledPhotos(const LabelledPhotos&) = delete;
  LabelledPhotos& operator=(const LabelledPhotos&) = delete;
  /// Without `commit`, it takes its files away again.
  ~LabelledPhotos();

  /// Each checksum once.
  void add(const Photo& photo, const std::string& checksum, const Instances& instances);
  OutputFolder& folder() { return folder_; }
  LabelledFolder commit();

 private:
  OutputFolder folder_;
  labels::CocoWriter writer_;
  Names written_;
  LabelledFolder done_;
};

}  // namespace velours::job
