#pragma once

#include <string>

#include "quality/report/captions.hpp"
#include "quality/report/worst_stretch.hpp"

namespace velours::report {

struct Contents {
  const std::string& title;
  const Composition& composition;
  const TimeSlices* slices = nullptr;
  const CropTree* tree = nullptr;
  std::vector<Picture> pictures = {};
  std::vector<Thumbnail> heaviest = {};
  std::optional<UnrolledBelt> belt = {};
  /// The classes that count against a limit. If there are any, the pictures and crops were chosen by them.
  std::span<const std::string> unwanted = {};
  Captions captions = Captions();
};

/// One HTML file that loads nothing and runs no script. Lists and pictures are cut so that it stays under 10 MB.
std::string render_page(const Contents& contents);

}  // namespace velours::report
