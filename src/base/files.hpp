#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace velours {

/// A regular file's bytes. Throws Error with the reason alone, for the caller to add the name.
std::string read_file(const std::filesystem::path& file, std::size_t max_bytes);

/// Size and times: while they stay the same, so does the file. Empty if the file is not there.
std::string stamp_of(const std::filesystem::path& file);

/// The start that the stamps of all files of one size share.
std::string_view size_part_of(std::string_view stamp);

/// When the file was last written, in Unix seconds.
std::int64_t written_second_in(std::string_view stamp);

/// Size and date alone, which a new link or owner leaves as they are.
std::string light_stamp_of(const std::filesystem::path& file);

/// UTF-8 text without its byte order mark. Throws Error if the bytes are in another encoding.
std::string_view as_text(std::string_view bytes);

/// What `errno` says, as a clause.
std::string system_reason();

}  // namespace velours
