#pragma once

#include <filesystem>
#include <string>

namespace velours::photo {

constexpr std::size_t max_file_bytes = std::size_t{1} << 30U;

/// A photo file's bytes. Throws PhotoError.
std::string read_photo_file(const std::filesystem::path& file);

}  // namespace velours::photo
