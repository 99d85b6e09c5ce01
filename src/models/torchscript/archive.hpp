#pragma once

#include <filesystem>

namespace velours::model {

/// Throws Error unless the file is a whole, undamaged TorchScript archive. LibTorch gives one long error for every
/// other kind of file, and loads damaged weights without a word.
void expect_sound_archive(const std::filesystem::path& file);

}  // namespace velours::model
