#pragma once

#include "base/names.hpp"
#include "velours/instances.hpp"
#include "velours/output_folder.hpp"

namespace velours::labels {

/// Streams the annotations, so that a data set of any size takes little memory.
class CocoWriter {
 public:
  enum class Outline { rle, polygons, none };

  /// Instances may bring more classes.
  CocoWriter(std::shared_ptr<OutputFolder::File> file, Names classes);

  void add_image(const std::string& name, Size size);
  /// To the latest image.
  void add_annotation(const Instance& instance, Outline outline);
  void commit();
  /// More may be added afterwards.
  void commit_so_far();

 private:
  [[nodiscard]] std::string ending() const;

  std::shared_ptr<OutputFolder::File> file_;
  Names classes_;
  std::string images_;
  std::size_t image_count_ = 0;
  std::size_t annotation_count_ = 0;
};

}  // namespace velours::labels
