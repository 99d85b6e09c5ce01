#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "velours/instances.hpp"
#include "velours/photo.hpp"

namespace velours {

/// The instances of a COCO data set or result list, by photo.
class CocoFile {
 public:
  /// A result list names neither photos nor classes, so `index` must then be the data set that it answers. Throws
  /// Error at the first malformed entry.
  CocoFile(const std::filesystem::path& file, const std::filesystem::path& index);

  [[nodiscard]] const std::vector<std::string>& classes() const { return classes_; }

  /// Throws Error unless exactly one of the file's images is this photo.
  [[nodiscard]] const Instances& instances(const PhotoInfo& photo) const;

 private:
  struct Entry {
    std::string path;
    Instances instances;
  };

  std::filesystem::path file_;
  std::vector<std::string> classes_;
  std::multimap<std::string, Entry> entries_;  // by file name in lower case
};

}  // namespace velours
