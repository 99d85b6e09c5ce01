#pragma once

#include <filesystem>

#include "base/names.hpp"

namespace velours::job {

/// Whether the labels were exported for training from a job with other files than these, whose model has since been
/// replaced.
bool is_training_set_of_another(const std::filesystem::path& labels, const Names& files);

}  // namespace velours::job
