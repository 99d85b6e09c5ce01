// How a job tells that a photo or a pipeline is the one that its record is about.
#pragma once

#include <map>
#include <string>

#include "io/checksum.hpp"
#include "velours/pipeline.hpp"

namespace velours::job {

/// A photo as it was when its results were stored. Both are empty if none are.
struct Version {
  std::string stamp;
  std::string checksum;
};

/// All that decides a photo's results, by STEP or STEP.PARAM. A file counts by its contents, so it may move.
using Recipe = std::map<std::string, std::string>;

Recipe recipe_of(const Pipeline& pipeline);

std::string recipe_checksum(const Recipe& recipe);

/// The checksums of its files, sorted: of all, or of those whose key ends in `param`, such as ".model".
std::vector<std::string> files_in(const Recipe& recipe, std::string_view param = {});

/// As Pipeline::bit_depth.
int bit_depth_in(const Recipe& recipe);

/// The steps and parameters that two recipes disagree on, as "a, b and c".
std::string differences(const Recipe& a, const Recipe& b);

/// Empty if the recipe lacks the step.
std::string type_in(const Recipe& recipe, const std::string& step);

/// The steps that are wired to `step`.
std::vector<std::string> sources_in(const Recipe& recipe, const std::string& step);

}  // namespace velours::job
