#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace velours {

/// XXH3 of 128 bits, in hexadecimal. Records hold these, so the algorithm must stay.
std::string checksum_of(std::string_view bytes);

/// Empty if the file cannot be read.
std::string checksum_of_file(const std::filesystem::path& file);

/// The same, read again only if the file has changed: a host may run lot after lot, and its models are large.
std::string remembered_checksum(const std::filesystem::path& file);

}  // namespace velours
