#pragma once

#include <nlohmann/json_fwd.hpp>

#include "types/label_files/label_set.hpp"

namespace velours::labels {

/// Adds a COCO data set. Throws Error at the first malformed entry.
void read_coco(const nlohmann::json& document, LabelSet& set);

/// A data set, or a list of results. That names neither photos nor classes, so `index` must then be the data set that
/// it answers.
LabelSet read_coco_file(const std::filesystem::path& file, const std::filesystem::path& index);

}  // namespace velours::labels
