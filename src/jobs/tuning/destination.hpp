#pragma once

#include <filesystem>
#include <string_view>

namespace velours::tuning {

/// Throws Error if the file cannot be written, or if it exists and does not begin with `own_start`.
void expect_free(const std::filesystem::path& file, std::string_view own_start);

}  // namespace velours::tuning
