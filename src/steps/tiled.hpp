// For steps that can search a photo tile by tile.
#pragma once

#include "velours/instances.hpp"
#include "velours/step.hpp"

namespace velours::steps {

/// Among the traits of tiles, a `Size`.
constexpr const char* tile_size_trait = "tile_size";

inline const auto tiles_in =
    Input<Tiles>("tiles", "If wired, each tile gives its own instances, and `glue` must follow.", Arity::optional)
        .providing(trait::in_tiles);

/// Null if none are wired.
inline const Tiles* tiles_of(const Inputs& inputs, const Photo& photo) {
  const Tiles* tiles = inputs.find(tiles_in);
  if (tiles != nullptr && tiles->photo_size != photo.size()) throw Error("its tiles were cut from another photo");
  return tiles;
}

}  // namespace velours::steps
