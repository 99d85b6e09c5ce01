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
  };

  /// The file does not list a photo.
  class Unlisted : public Error {
   public:
    using Error::Error;
  };

  [[nodiscard]] std::size_t photo_count() const { return entries_.size(); }

  /// Throws Error unless exactly one of the file's images is this photo.
  [[nodiscard]] const Entry& find(const PhotoInfo& photo) const;

 private:
  std::filesystem::path file_;
  std::vector<std::string> classes_;
  std::multimap<std::string, Entry> entries_;  // by file name in lower case
};

/// Throws Error if they differ.
void expect_labelled_size(Size upright, Size labelled);

}  // namespace velours
