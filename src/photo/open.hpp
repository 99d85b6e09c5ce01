#pragma once

#include <filesystem>
#include <string>

namespace velours::photo {

/// A photo file's bytes. Throws PhotoError.
std::string read_photo_file(const std::filesystem::path& file);

}  // namespace velours::photo
