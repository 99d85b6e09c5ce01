#pragma once

#include <span>
#include <string>

#include "report/picture.hpp"
#include "velours/composition.hpp"

namespace velours::report {

/// One HTML file that loads nothing and runs no script.
std::string render_page(const std::string& title, const Composition& composition, std::span<const Picture> pictures);

}  // namespace velours::report
