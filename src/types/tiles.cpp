#include "types/tiles.hpp"

#include <fmt/format.h>

#include "base/frame.hpp"
#include "base/json.hpp"
#include "base/limits.hpp"
#include "mask/overlap.hpp"
#include "velours/error.hpp"

namespace velours {
namespace {

std::vector<int> starts_along(int length, int side, int overlap) {
  if (length <= side) return {0};
  const int stride = side - overlap;
  const int gaps = (length - side + stride - 1) / stride;
  std::vector<int> starts(gaps + 1);
  for (int i = 0; i <= gaps; ++i) starts[i] = static_cast<int>(std::int64_t{length - side} * i / gaps);
  return starts;
}

/// From a tile's pixels to its photo's.
Instance placed(Instance found, Rect tile, Size photo) {
  found.tile = tile;
  if (tile.size() == photo) return found;
  std::vector<Run> runs;
  for (const auto [y, x0, x1] : found.mask.runs()) runs.push_back({y + tile.y0, x0 + tile.x0, x1 + tile.x0});
  found.mask = Mask::from_runs(photo, std::move(runs));
  const Box corner = Box::of(tile);
  const auto [x0, y0, x1, y1] = found.box;
  found.box = {x0 + corner.x0, y0 + corner.y0, x1 + corner.x0, y1 + corner.y0};
  return found;
}

}  // namespace

std::vector<Rect> cut_into_tiles(Size photo, Size size, Size overlap) {
  const std::vector<int> lefts = starts_along(photo.width, size.width, overlap.width);
  const std::vector<int> tops = starts_along(photo.height, size.height, overlap.height);
  if (const std::size_t count = lefts.size() * tops.size(); count > max_tiles) {
    throw Error(fmt::format("a {}×{} photo would be {} tiles, and the limit is {}; raise size", photo.width,
                            photo.height, count, max_tiles));
  }
  std::vector<Rect> tiles;
  for (const int top : tops) {
    for (const int left : lefts) {
      tiles.push_back(mask::common_part({left, top, left + size.width, top + size.height}, Rect::of(photo)));
    }
  }
  return tiles;
}

Instances place_in_photo(const Tiles& tiles, std::vector<Instances> found) {
  if (found.size() != tiles.items.size()) {
    throw Error(fmt::format("there are {} tiles, but instances for {}", tiles.items.size(), found.size()));
  }
  Instances fragments{tiles.photo_size};
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Rect tile = tiles.items[i];
    expect_inside(tile, tiles.photo_size);
    const auto is_of_tile = [&](const Instance& one) { return one.mask.size() == tile.size(); };
    if (found[i].photo_size != tile.size() || !std::ranges::all_of(found[i].items, is_of_tile)) {
      throw Error(fmt::format("tile {} is {}×{}, and its instances and their masks must be of that size", i + 1,
                              tile.width(), tile.height()));
    }
    fragments.capped |= found[i].capped;
    for (Instance& instance : found[i].items) {
      instance.id = static_cast<int>(fragments.items.size()) + 1;
      fragments.items.push_back(placed(std::move(instance), tile, tiles.photo_size));
    }
  }
  return fragments;
}

Instances fragments_of(const Instances& objects, const Tiles& tiles) {
  Instances fragments{objects.photo_size};
  for (const Rect tile : tiles.items) {
    const Mask window = Mask::from_rect(objects.photo_size, tile);
    for (const Instance& object : objects.items) {
      if (mask::common_part(object.mask.bounds(), tile).empty()) continue;
      Instance fragment = object;
      fragment.mask = intersect(object.mask, window);
      if (fragment.mask.empty()) continue;
      if (fragment.mask.area() < object.mask.area()) fragment.box = Box::of(fragment.mask.bounds());
      fragment.id = static_cast<int>(fragments.items.size()) + 1;
      fragment.tile = tile;
      fragments.items.push_back(std::move(fragment));
    }
  }
  return fragments;
}

std::string Tiles::json() const {
  Json list = Json::array();
  for (const auto [x0, y0, x1, y1] : items) list.push_back({x0, y0, x1, y1});
  return json_text({{"width", photo_size.width}, {"height", photo_size.height}, {"tiles", list}});
}

}  // namespace velours
