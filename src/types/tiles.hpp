// Cutting a photo into tiles, and joining what was found in them. docs/tiles.md has the rules.
#pragma once

#include "velours/instances.hpp"

namespace velours {

/// The fewest tiles of `size` that cover the photo and overlap by at least so many pixels, evenly spread, by rows.
/// Throws Error if there would be more than the limit.
std::vector<Rect> cut_into_tiles(Size photo, Size size, Size overlap);

/// The parts of whole objects that each tile shows: what a flawless detector would find there.
Instances fragments_of(const Instances& objects, const Tiles& tiles);

struct GlueRules {
  double min_iou = 0.5;
  bool boxes_only = false;
};

/// Whole objects, by falling score.
Instances glue_fragments(const Instances& fragments, const GlueRules& rules);

}  // namespace velours
