#include <cmath>

#include "steps/steps.hpp"
#include "steps/tiled.hpp"
#include "types/tiles.hpp"

namespace velours::steps {
namespace {

const Input<Photo> photo_in{"photo", "The photo to cut."};
const Output<Tiles> tiles_out{"tiles", "Views of the photo, for a detector's input `tiles`."};

const Shape side_shape = Shape::integer(16, 1'000'000);
const Param size_param{"size", Shape::either(side_shape, Shape::list(side_shape)),
                       "A tile's side, or [width, height], in the photo's pixels.", 1024};
const Param overlap_param{
    "overlap", Shape::fraction(),
    "The least part of a tile that it shares with the next, from 1% to 75%. Objects are joined there.", 0.2};
const Param whole_photo_param{"whole_photo", Shape::flag(),
                              "Also search the whole photo, for objects that are larger than a tile.", true};

class Tile : public PhotoStep {
 public:
  explicit Tile(Check& check) : whole_photo_(check[whole_photo_param].flag()) {
    const Setting& size = check[size_param];
    const auto sides = size.kind() == Setting::Kind::list ? std::span(size.items()) : std::span(&size, 1);
    if (sides.empty() || sides.size() > 2) {
      check.error(size.where(), "size needs one number, or two as [width, height]");
    } else {
      size_ = {sides.front().integer(), sides.back().integer()};
    }
    const double overlap = check[overlap_param].number(0.2);
    if (overlap < 0.01 || overlap > 0.75) {
      check.error(check[overlap_param].where(),
                  "overlap must be from 1% to 75%; without any, objects cannot be joined");
    }
    overlap_ = {static_cast<int>(std::ceil(overlap * size_.width)),
                static_cast<int>(std::ceil(overlap * size_.height))};
    Traits traits;
    traits.others[tile_size_trait] = size_;
    check.declare(tiles_out, traits);
  }

  void run(const Inputs& inputs, Outputs& outputs) override {
    const Size photo = inputs[photo_in].size();
    Tiles tiles{photo, cut_into_tiles(photo, size_, overlap_)};
    if (whole_photo_ && tiles.items.size() > 1) tiles.items.push_back(Rect::of(photo));
    outputs.set(tiles_out, std::move(tiles));
  }

 private:
  Size size_;
  Size overlap_;
  bool whole_photo_;
};

}  // namespace

Step tile() {
  return Step::of<Tile>({
      .type = "tile",
      .help = "Cuts a photo into overlapping tiles, so that a detector sees small objects large. `glue` follows the "
              "detector.",
      .inputs = {photo_in},
      .outputs = {tiles_out},
      .params = {size_param, overlap_param, whole_photo_param},
  });
}

}  // namespace velours::steps
