#pragma once

#include <string>

#include "quality/report/picture.hpp"

namespace velours::report {

struct Contents {
  const std::string& title;
  const Composition& composition;
  const TimeSlices* slices = nullptr;
  const CropTree* tree = nullptr;
  std::vector<Picture> pictures = {};
  std::vector<Thumbnail> heaviest = {};
  bool has_unwanted = false;  ///< The pictures and crops were chosen by their unwanted material.
};

/// One HTML file that loads nothing and runs no script. Lists and pictures are cut so that it stays under 10 MB.
std::string render_page(const Contents& contents);

}  // namespace velours::report
