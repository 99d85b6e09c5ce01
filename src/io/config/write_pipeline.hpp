#pragma once

#include "velours/pipeline.hpp"

namespace velours::config {

/// The spec as the text of a file in `folder`, a canonical path. `checked` tells which of its parameters name files,
/// and relative ones are then made to lead there from `folder`.
std::string pipeline_yaml(const PipelineSpec& spec, std::span<const StepPlan> checked,
                          const std::filesystem::path& folder);

}  // namespace velours::config
