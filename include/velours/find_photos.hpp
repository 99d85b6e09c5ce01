#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "velours/export.hpp"

namespace velours {

struct PhotoFile {
  /// Absolute, and with its folder canonical, so that it does not depend on the working folder.
  std::filesystem::path path;
  /// Unique in its list: the path from the deepest folder that holds all that was searched, with `/` separators.
  std::string name;
};

/// The given files, and the photos in and below the given folders: each once, sorted by name, 9 before 10.
/// Hidden entries and sub-folders that steps wrote are passed over; docs/photos.md has the rules.
/// Throws Error if an argument does not exist or a folder cannot be listed.
[[nodiscard]] VELOURS_API std::vector<PhotoFile> find_photos(std::span<const std::filesystem::path> files_or_folders);

}  // namespace velours
