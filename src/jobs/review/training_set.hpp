#pragma once

#include <filesystem>

#include "base/names.hpp"

namespace velours::job {

/// Whether the labels were exported for training, and cannot measure a model with these files: they are partly a
/// model's own, or that model has since been replaced.
bool is_unfit_training_set(const std::filesystem::path& labels, const Names& files);

}  // namespace velours::job
