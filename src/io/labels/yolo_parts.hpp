// Where the photos and the label files of a YOLO set are.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace velours::labels {

/// Each photo's label file, or an empty path. A photo that is not there goes by its label file's stem.
using YoloPhotos = std::map<std::filesystem::path, std::filesystem::path>;

/// `part` and `root` are as a data.yaml in `folder` has them. The part is a folder, or a file that lists photos.
YoloPhotos photos_of_part(const std::string& part, const std::string& root, const std::filesystem::path& folder);

/// With Unix line ends.
std::string read_yolo_text(const std::filesystem::path& file);

}  // namespace velours::labels
