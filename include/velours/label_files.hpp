// Labels as labelling tools write them. docs/labels.md lists the kinds.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "velours/export.hpp"

namespace velours {

struct ConvertedLabels {
  std::size_t photos = 0;
  std::size_t objects = 0;
  std::size_t boxes_only = 0;        ///< Those of the objects that have no outline.
  std::vector<std::string> remarks;  ///< Sentences on what was left out.
};

/// Writes the labels that `source`, a file or a folder, has for the photos at `photos` as a COCO file. Throws Error if
/// they cannot be read, or are of none of those photos.
VELOURS_API ConvertedLabels convert_labels(const std::filesystem::path& source, const std::filesystem::path& photos,
                                           const std::filesystem::path& coco_file);

}  // namespace velours
