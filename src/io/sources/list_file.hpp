#pragma once

#include <filesystem>
#include <vector>

namespace velours::sources {

/// The places in a text with one a line. Paths are relative to `file`. Throws Error, as `FILE:LINE: reason`.
std::vector<std::filesystem::path> read_list(std::string_view bytes, const std::filesystem::path& file);

}  // namespace velours::sources
