#pragma once

#include <string_view>
#include <vector>

#include "velours/setting.hpp"

namespace velours::config {

constexpr std::size_t max_yaml_bytes = std::size_t{4} << 20U;
constexpr std::size_t max_yaml_depth = 32;
constexpr std::size_t max_yaml_nodes = 100'000;
constexpr std::size_t max_yaml_marks = 5 * max_yaml_nodes;
constexpr std::size_t max_yaml_key_bytes = 1024;

/// One YAML document, with aliases and `<<` resolved. Locations have lines if `origin` has one. Mistakes that leave the
/// rest readable go to `diagnostics`; others throw InvalidPipeline.
Setting parse_yaml(std::string_view text, const Location& origin, std::vector<Diagnostic>& diagnostics);

}  // namespace velours::config
