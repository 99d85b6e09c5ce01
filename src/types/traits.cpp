#include "types/data_types.hpp"
#include "velours/instances.hpp"

namespace velours {

std::vector<Trait> standard_traits() {
  return {
      {.name = trait::disjoint,
       .help = "No pixel belongs to two instances.",
       .if_missing =
           "the instances of STEP may overlap, and a pixel must not count twice; put a priority_nms step in between"},
      {.name = trait::in_tiles,
       .help = "Each tile has its own instances, so one object may be several. Only an input that requires this may "
               "read them.",
       .if_missing = "STEP does not search tiles; wire a tile step to the detector's input `tiles`",
       .if_unwanted = "STEP searches tiles, so one object may be several; put a glue step in between"},
      {.name = trait::boxes_only, .help = "The masks are only the boxes, filled."},
      {.name = trait::refined,
       .help = "A later step than the detector has changed the scores, or dropped instances by them. `velours "
               "evaluate` knows this only of built-in steps."},
  };
}

}  // namespace velours
