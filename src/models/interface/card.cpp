#include "models/interface/card.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

#include "base/limits.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "velours/error.hpp"

namespace velours::model {
namespace {

using Json = nlohmann::json;
using Pictures = decltype(ModelCard::pictures);

constexpr int max_stride = 256;
constexpr auto most_objects = static_cast<int>(max_objects_in_photo);

struct Fields {
  const Json& json;
  const char* file = card_file_name;

  /// `valid` looks at the JSON itself, as converting would round, wrap or drop what does not fit.
  template <class T>
  std::optional<T> find(const char* key, std::string_view expected, bool (*valid)(const Json&)) const {
    if (!json.contains(key)) return std::nullopt;
    return need<T>(key, expected, valid);
  }

  template <class T>
  T need(const char* key, std::string_view expected, bool (*valid)(const Json&)) const {
    if (!json.contains(key) || !valid(json[key]))
      throw Error(fmt::format("\"{}\" in its {} must be {}", key, file, expected));
    return json[key].get<T>();
  }
};

bool is_number_within(const Json& value, double least, double most) {
  return value.is_number() && value.get<double>() >= least && value.get<double>() <= most;
}

bool is_rgb_from(const Json& value, float least) {
  return value.is_array() && value.size() == 3 && std::ranges::all_of(value, [&](const Json& channel) {
           return is_number_within(channel, least, std::numeric_limits<float>::max());
         });
}

bool is_mean(const Json& value) { return is_rgb_from(value, std::numeric_limits<float>::lowest()); }

bool is_deviation(const Json& value) { return is_rgb_from(value, std::numeric_limits<float>::min()); }

template <int Most>
bool is_whole_to(const Json& value) {
  return is_number_within(value, 1, Most) && value == value.get<int>();
}

bool is_two_sides(const Json& value) {
  return value.is_array() && value.size() == 2 && std::ranges::all_of(value, is_whole_to<max_input_side>);
}

bool is_fraction(const Json& value) { return is_number_within(value, 0, 1); }

bool is_flag(const Json& value) { return value.is_boolean(); }

bool is_rounding(const Json& value) { return value == "torchvision" || value == "transformers"; }

bool is_resize(const Json& value) { return value == "stretch" || value == "letterbox" || value == "short_side"; }

bool is_class_list(const Json& value) {
  return value.is_array() && value.size() <= max_classes && std::ranges::all_of(value, [](const Json& name) {
           return name.is_string() && !name.get_ref<const std::string&>().empty();
         });
}

bool is_output_kind(const Json& value) { return value == "logits" || value == "probabilities"; }

bool are_picture_measures(const Json& value) {
  return value.is_object() && value.size() == 3 &&
         std::ranges::all_of(std::array{"brightness", "contrast", "sharpness"}, [&](const char* key) {
           return value.contains(key) && is_number_within(value[key], 0, 255);
         });
}

std::string whole_to(int most) { return fmt::format("a whole number from 1 to {}", most); }

DetectorCard read_detector(const Json& json) {
  if (!json.is_object()) throw Error(fmt::format("\"detector\" in its {} must be a JSON object", card_file_name));
  const Names known{"resize",    "size",      "max_size",    "stride", "rounding",
                    "antialias", "min_score", "max_objects", "nms_iou"};
  for (const auto& entry : json.items()) {
    if (!contains(known, entry.key()))
      throw Error(fmt::format("its {}: {}", card_file_name, unknown("key", entry.key(), known)));
  }
  const Fields fields{json};
  const std::string a_side = whole_to(max_input_side);
  const auto resize = fields.need<std::string>("resize", "stretch, letterbox or short_side", is_resize);
  DetectorCard card;
  if (resize == "short_side") {
    card.resize = DetectorCard::Resize::short_side;
    card.size = {fields.need<int>("max_size", a_side, is_whole_to<max_input_side>),
                 fields.need<int>("size", a_side, is_whole_to<max_input_side>)};
  } else {
    card.resize = resize == "stretch" ? DetectorCard::Resize::stretch : DetectorCard::Resize::letterbox;
    const auto [width, height] =
        fields.need<std::array<int, 2>>("size", "[width, height], each " + a_side, is_two_sides);
    card.size = {width, height};
  }
  card.stride = fields.find<int>("stride", whole_to(max_stride), is_whole_to<max_stride>).value_or(0);
  if (fields.find<std::string>("rounding", "torchvision or transformers", is_rounding) == "transformers")
    card.rounding = Rounding::transformers;
  card.antialias = fields.find<bool>("antialias", "true or false", is_flag).value_or(false);
  card.limits = {fields.find<float>("min_score", "from 0 to 1", is_fraction).value_or(card.limits.min_score),
                 fields.find<int>("max_objects", whole_to(most_objects), is_whole_to<most_objects>)
                     .value_or(card.limits.max_objects)};
  card.nms_iou = fields.find<double>("nms_iou", "from 0 to 1", is_fraction);
  return card;
}

/// From a map whose keys are the labels.
Names ultralytics_classes(const Json& config) {
  const Json none;
  const Json& names = config.contains("names") ? config["names"] : none;
  Json list = Json::array();
  for (std::size_t label = 0; label < names.size(); ++label) {
    const std::string key = std::to_string(label);
    list.push_back(names.contains(key) && names[key].is_string() ? names[key] : Json());
  }
  if (list.empty() || !is_class_list(list))
    throw Error(fmt::format("its {} does not name each class", ultralytics_file_name));
  return list.get<Names>();
}

bool is_set(const Json& json, const char* key) { return json.contains(key) && json[key] == true; }

}  // namespace

ModelCard parse_ultralytics_card(std::string_view json) {
  const auto config = Json::parse(json, nullptr, /*allow_exceptions=*/false);
  if (!config.contains("task") || !config["task"].is_string() || !config.contains("imgsz")) return {};
  const Fields fields{config, ultralytics_file_name};
  const auto task = config["task"].get<std::string>();
  const auto [height, width] = fields.need<std::array<int, 2>>("imgsz", "two sides", is_two_sides);
  ModelCard card{ultralytics_classes(config), std::nullopt, Rgb{0, 0, 0}, Rgb{1, 1, 1}, std::nullopt, std::nullopt};
  if (task == "classify") {
    card.size = std::min(height, max_crop_size);
    return card;
  }
  if (task != "detect" && task != "segment") {
    throw Error(
        fmt::format("it is an Ultralytics model for the task {}; Velours runs detect and segment", in_quotes(task)));
  }

  using Answer = DetectorCard::Answer;
  const Json& arguments = config.contains("args") ? config["args"] : config;
  const bool is_end_to_end = is_set(config, "end2end");
  card.detector = {.resize = DetectorCard::Resize::letterbox,
                   .size = {width, height},
                   .stride = is_set(arguments, "dynamic")
                                 ? fields.need<int>("stride", whole_to(max_stride), is_whole_to<max_stride>)
                                 : 0,
                   .limits = {0.25F, 300},  // these and the IoU are the defaults of Ultralytics' `predict`
                   .nms_iou = is_end_to_end ? std::nullopt : std::optional(0.7),
                   .answer = is_end_to_end              ? Answer::yolo_end_to_end
                             : is_set(arguments, "nms") ? Answer::yolo_corners
                                                        : Answer::yolo_centres,
                   .has_masks = task == "segment"};
  return card;
}

ModelCard parse_card(std::string_view json) {
  if (json.empty()) return {};
  const auto card = Json::parse(json, nullptr, /*allow_exceptions=*/false);
  if (!card.is_object()) throw Error(fmt::format("its {} is not a JSON object", card_file_name));

  const Fields fields{card};
  const auto outputs = fields.find<std::string>("outputs", "logits or probabilities", is_output_kind);
  return {
      .classes = fields.find<Names>("classes", fmt::format("a list of up to {} names", max_classes), is_class_list)
                     .value_or(Names()),
      .size = fields.find<int>("size", whole_to(max_crop_size), is_whole_to<max_crop_size>),
      .mean = fields.find<Rgb>("mean", "three numbers", is_mean),
      .deviation = fields.find<Rgb>("std", "three numbers above 0", is_deviation),
      .gives_probabilities = outputs ? std::optional(*outputs == "probabilities") : std::nullopt,
      .detector = card.contains("detector") ? std::optional(read_detector(card["detector"])) : std::nullopt,
      .pictures = fields
                      .find<Pictures>("pictures", "a brightness, a contrast and a sharpness, each from 0 to 255",
                                      are_picture_measures)
                      .value_or(Pictures()),
      .accuracy = card.contains("accuracy") ? card["accuracy"].dump() : "",
  };
}

}  // namespace velours::model
