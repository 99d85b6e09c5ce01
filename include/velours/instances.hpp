// The values that per-photo steps exchange. None of them holds pixels.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "velours/image.hpp"
#include "velours/mask.hpp"

namespace velours {

/// The built-in traits of instances. docs/steps.md explains each.
namespace trait {
constexpr const char* disjoint = "disjoint";
constexpr const char* in_tiles = "in_tiles";
constexpr const char* boxes_only = "boxes_only";
constexpr const char* refined = "refined";
/// A `std::map<std::string, double>`: the brightness, contrast and sharpness in which the model's card says it sees.
constexpr const char* known_pictures = "known_pictures";
/// A `std::string`: the JSON of the accuracy in the model's card.
constexpr const char* accuracy = "accuracy";
}  // namespace trait

/// What one detector or classifier took an object for.
struct Opinion {
  std::string step;
  std::string class_name;
  float score = 0;
};

/// What `track` knows of an instance's object, from this photo and the earlier ones.
struct Track {
  std::int64_t id = 0;  ///< From 1, and the same in every photo of the lot that shows the object.
  int sightings = 0;
  // Its best view: whole if it ever was, and near the middle of the picture.
  std::string best_photo = {};
  int best_instance_id = 0;
};

struct Instance {
  int id = 0;  ///< Unique in the photo, and the same in every later step.
  std::string class_name;
  float score = 1;
  Box box;
  Mask mask = Mask();
  std::vector<Opinion> opinions = {};  ///< Filled in by merge_labels.
  bool crowd = false;                  ///< COCO's iscrowd.
  Rect tile = {};                      ///< Where it was found, between a search of tiles and `glue`.
  std::optional<Track> track = {};     ///< Filled in by track.
  bool is_corrected = false;           ///< A person gave it its class, which then holds for all its object's sightings.
};

struct Instances {
  static constexpr const char* type_name = "instances";

  Size photo_size;
  std::vector<Instance> items = {};
  bool capped = false;  ///< The detector found more objects than it may return.
  /// What a person has removed from `items`. Where photos overlap, the object's other sightings then go too.
  std::vector<Instance> removed = {};
};

/// The parts of a photo that a detector searches one by one. One of them may be the whole photo.
struct VELOURS_API Tiles {
  static constexpr const char* type_name = "tiles";

  Size photo_size;
  std::vector<Rect> items = {};

  /// {"width", "height", "tiles": [[x0, y0, x1, y1], …]}
  [[nodiscard]] std::string json() const;
};

/// What `glue` reads, from a search of each tile in that tile's own pixels. The instances get new ids. Throws Error
/// unless `found` has one entry for each tile, of the tile's size.
VELOURS_API Instances place_in_photo(const Tiles& tiles, std::vector<Instances> found);

/// A view of the photo around one instance.
struct Crop {
  int instance_id = 0;
  std::string class_name;
  Rect rect;
  std::optional<Mask> foreground = {};  ///< If set, the pixels outside it read as black.
  bool is_corrected = false;            ///< As an Instance's.
};

struct Crops {
  static constexpr const char* type_name = "crops";

  std::vector<Crop> items;
  std::vector<Crop> removed = {};  ///< As in Instances.
};

/// A crop's pixels: a view of `photo`, or a copy if the background is blanked.
VELOURS_API Image crop_pixels(const Image& photo, const Crop& crop);

/// A classifier's answer for one crop.
struct Label {
  int instance_id = 0;
  std::vector<float> probabilities;  ///< In the order of Labels::classes.
  std::vector<float> descriptor = {};
};

struct Labels {
  static constexpr const char* type_name = "labels";

  std::vector<std::string> classes;
  std::vector<Label> items = {};
};

}  // namespace velours
