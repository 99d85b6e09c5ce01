#pragma once

#include <string>

#include "velours/pipeline.hpp"

namespace velours::job {

/// The pipeline as YAML that gives the same summaries from any folder. It has no step that sends, and a local copy in
/// place of each URL, so it holds no credential.
std::string yaml_to_keep(const Pipeline& pipeline);

}  // namespace velours::job
