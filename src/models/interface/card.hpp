#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/resize.hpp"
#include "velours/geometry.hpp"

namespace velours::model {

enum class Precision { fp32, bf16, fp16 };

struct DetectionLimits {
  float min_score = 0;  ///< A score must be above it.
  int max_objects = 0;
};

/// How to run a detector that is one network. docs/models.md describes the fields.
struct DetectorCard {
  enum class Resize { stretch, letterbox, short_side };
  enum class Answer {
    lists,            ///< Boxes, scores and labels; or a DETR's queries, if the outputs are named as those are.
    yolo_centres,     ///< A column for each anchor: centre and sides, a score for each class, mask coefficients.
    yolo_corners,     ///< The same with corners, from the network inside an export that has its own NMS.
    yolo_end_to_end,  ///< A row for each object: corners, score, label, mask coefficients.
  };

  enum class Masks {
    none,
    prototypes,   ///< Maps of logits that cover the input, and that each object has a weight for.
    in_box,       ///< For each object, probabilities that fill its box.
    whole_input,  ///< For each object, logits that cover the input.
  };

  Resize resize = Resize::stretch;
  Size size;  ///< For `short_side`: the short side as the height, and the longest that the other may be as the width.
  int stride = 0;  ///< 0 if the card gives none.
  Rounding rounding = Rounding::torchvision;
  bool antialias = false;
  DetectionLimits limits = {0.5F, 300};
  std::optional<double> nms_iou = {};
  Answer answer = Answer::lists;
  Masks masks = Masks::none;
  std::vector<std::int64_t> columns = {};  ///< Each class's among a query's logits. If empty, they are in order.
};

/// A classifier's view of a crop that keeps its proportions: the middle square, after a resize of the short side.
struct CentreCrop {
  double fraction = 1;  ///< Of the short side, which the square takes.
  bool is_bicubic = false;
};

/// What a model says of itself, in `velours.json` or in another tool's metadata. Every part is optional.
struct ModelCard {
  std::vector<std::string> classes = {};
  std::optional<int> size = {};
  std::optional<Rgb> mean = {};
  std::optional<Rgb> deviation = {};
  std::optional<bool> gives_probabilities = {};
  std::optional<DetectorCard> detector = {};
  std::map<std::string, double> pictures = {};  ///< As trait::known_pictures.
  std::string accuracy = {};                    ///< As trait::accuracy.
  std::vector<std::string> trained_on = {};     ///< The starts of those photos' checksums.
  std::optional<CentreCrop> centre_crop = {};   ///< Without it, a crop is stretched.
  std::optional<Size> input_size = {};          ///< If the file declares the only one that it takes.
  bool is_grey = false;                         ///< Its input has one channel.
  bool assumes_imagenet = true;                 ///< A classifier that does not give its normalisation has ImageNet's.
};

constexpr Rgb imagenet_mean{0.485F, 0.456F, 0.406F};
constexpr Rgb imagenet_deviation{0.229F, 0.224F, 0.225F};
constexpr const char* card_file_name = "velours.json";
constexpr const char* ultralytics_file_name = "config.txt";
constexpr int max_crop_size = 4096;
constexpr int max_input_side = 16384;

struct CardText {
  std::string json = {};
  std::string place = "its velours.json";  ///< For messages.
  bool is_apart = false;                   ///< It is a file that someone typed, so an unknown key is a mistake.
};

/// `base` with what the text gives in its place. Throws Error if that is malformed. No text leaves it as it is.
ModelCard parse_card(const CardText& text, ModelCard base = {});

/// From what Ultralytics writes into its exports. Any other text is an empty card.
ModelCard parse_ultralytics_card(std::string_view json);

}  // namespace velours::model
