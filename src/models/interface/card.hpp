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
    lists,            ///< Boxes, scores and labels.
    yolo_centres,     ///< A column for each anchor: centre and sides, a score for each class, mask coefficients.
    yolo_corners,     ///< The same with corners, from the network inside an export that has its own NMS.
    yolo_end_to_end,  ///< A row for each object: corners, score, label, mask coefficients.
  };

  Resize resize = Resize::stretch;
  Size size;  ///< For `short_side`: the short side as the height, and the longest that the other may be as the width.
  int stride = 0;  ///< 0 if the card gives none.
  Rounding rounding = Rounding::torchvision;
  bool antialias = false;
  DetectionLimits limits = {0.5F, 300};
  std::optional<double> nms_iou = {};
  Answer answer = Answer::lists;
  bool has_masks = false;
};

/// What a model says of itself, in an extra file `velours.json`. Every part is optional.
struct ModelCard {
  std::vector<std::string> classes;
  std::optional<int> size;
  std::optional<Rgb> mean;
  std::optional<Rgb> deviation;
  std::optional<bool> gives_probabilities;
  std::optional<DetectorCard> detector;
  std::map<std::string, double> pictures = {};  ///< As trait::known_pictures.
  std::string accuracy = {};                    ///< As trait::accuracy.
};

constexpr const char* card_file_name = "velours.json";
constexpr const char* ultralytics_file_name = "config.txt";
constexpr int max_crop_size = 4096;
constexpr int max_input_side = 16384;

/// Throws Error if the card is malformed. No text is an empty card.
ModelCard parse_card(std::string_view json);

/// The same from what Ultralytics writes into its exports. Any other text is an empty card.
ModelCard parse_ultralytics_card(std::string_view json);

}  // namespace velours::model
