#pragma once

#include "quality/report/picture.hpp"
#include "velours/evaluation.hpp"

namespace velours::evaluation {

/// One of the worst photos, twice.
struct SideBySide {
  Evaluation::WorstPhoto photo;
  report::Picture labelled;
  report::Picture found;
};

std::string evaluation_json(const Evaluation& evaluation);

/// One HTML file that loads nothing and runs no script.
std::string evaluation_page(const Evaluation& evaluation, const std::vector<SideBySide>& pictures);

}  // namespace velours::evaluation
