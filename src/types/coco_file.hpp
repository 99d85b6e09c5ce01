#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "velours/error.hpp"
#include "velours/instances.hpp"
#include "velours/photo.hpp"

namespace velours {

/// The instances of a COCO data set or result list, by photo.
class CocoFile {
 public:
  /// How many times its size a file takes in memory to read.
  static constexpr int loading_factor = 5;

  /// A result list names neither photos nor classes, so `index` must then be the data set that it answers. Throws
  /// Error at the first malformed entry.
  CocoFile(const std::filesystem::path& file, const std::filesystem::path& index);

  [[nodiscard]] const std::vector<std::string>& classes() const { return classes_; }

  struct Entry {
    std::string path;
    std::string id;
    Instances instances;
    std::size_t index = 0;  ///< Among the file's images.
  };

  /// The file does not list a photo.
  class Unlisted : public Error {
   public:
    using Error::Error;
  };

  [[nodiscard]] std::size_t photo_count() const { return entries_.size(); }
  /// As the file spells them, in its order.
  [[nodiscard]] std::vector<std::string> photo_paths() const;
  [[nodiscard]] std::size_t annotation_count() const { return annotation_count_; }
  /// How many annotations have no outline, so that their box stands for it.
  [[nodiscard]] std::size_t box_only_count() const { return box_only_count_; }

  /// Throws Error unless exactly one of the file's images is this photo.
  [[nodiscard]] const Entry& find(const PhotoInfo& photo) const;

 private:
  std::filesystem::path file_;
  std::vector<std::string> classes_;
  std::multimap<std::string, Entry> entries_;  // by file name in lower case
  std::size_t annotation_count_ = 0;
  std::size_t box_only_count_ = 0;
};

/// For a data set outside a pipeline. What it throws names the file, and it refuses one that would not fit in memory.
CocoFile read_label_file(const std::filesystem::path& file);

/// Throws Error if they differ.
void expect_labelled_size(Size upright, Size labelled);

}  // namespace velours
