#pragma once

#include "types/label_files/label_set.hpp"

namespace velours::labels {

/// Labels of any kind that docs/labels.md lists, from a file or a folder. What it throws names the file, and it refuses
/// one that would not fit in memory.
LabelSet read_labels(const std::filesystem::path& source);

}  // namespace velours::labels
