#pragma once

#include <span>

#include "io/sources/names.hpp"

namespace velours::sources {

/// Adds the given files, and the photos in and below the given folders. Throws Error.
void search_folders(std::span<const std::filesystem::path> files_or_folders, bool with_videos, Findings& findings);

}  // namespace velours::sources
