#pragma once

#include <filesystem>

#include "base/names.hpp"
#include "velours/review.hpp"

namespace velours::job {

class LabelledPhotos;
class ReviewedJob;

/// Whether the labels were exported for training, and cannot measure a model with these files: they are partly a
/// model's own, were picked for being hard, or that model has since been replaced.
bool is_unfit_training_set(const std::filesystem::path& labels, const Names& files);

/// Notes in the job and in the folder that a later model may be trained on these photos. `can_measure` if they were
/// drawn at random and wholly checked.
LabelledFolder commit_training_set(const ReviewedJob& job, LabelledPhotos& written, const Names& checksums,
                                   bool can_measure);

}  // namespace velours::job
