#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace velours {

/// A regular file's bytes. Throws Error with the reason alone, for the caller to add the name.
std::string read_file(const std::filesystem::path& file, std::size_t max_bytes);

/// UTF-8 text without its byte order mark. Throws Error if the bytes are in another encoding.
std::string_view as_text(std::string_view bytes);

/// What `errno` says, as a clause.
std::string system_reason();

}  // namespace velours
