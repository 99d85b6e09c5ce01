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
  std::string place;

  /// `valid` looks at the JSON itself, as converting would round, wrap or drop what does not fit.
  template <class T>
  std::optional<T> find(const char* key, std::string_view expected, bool (*valid)(const Json&)) const {
    if (!json.contains(key)) return std::nullopt;
    return need<T>(key, expected, valid);
  }

  template <class T>
  T need(const char* key, std::string_view expected, bool (*valid)(const Json&)) const {
    if (!json.contains(key) || !valid(json[key]))
      throw Error(fmt::format("\"{}\" in {} must be {}", key, place, expected));
    return json[key].get<T>();
  }

  /// Leaves `value` as it is if the key is absent.
  template <class T, class Target>
  void update(Target& value, const char* key, std::string_view expected, bool (*valid)(const Json&)) const {
    if (json.contains(key)) value = need<T>(key, expected, valid);
  }

  void expect_only(const Names& known) const {
    for (const auto& entry : json.items()) {
      if (!contains(known, entry.key())) throw Error(fmt::format("{}: {}", place, unknown("key", entry.key(), known)));
    }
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

bool is_mask_kind(const Json& value) { return value == "in_box" || value == "whole_input"; }

bool is_interpolation(const Json& value) { return value == "bilinear" || value == "bicubic"; }

bool is_crop_fraction(const Json& value) { return is_number_within(value, 0.5, 1); }

bool is_channel_count(const Json& value) { return value == 1 || value == 3; }

bool is_class_list(const Json& value) {
  return value.is_array() && value.size() <= max_classes && std::ranges::all_of(value, [](const Json& name) {
           return name.is_string() && !name.get_ref<const std::string&>().empty();
         });
}

bool are_texts(const Json& value) { return value.is_array() && std::ranges::all_of(value, &Json::is_string); }

bool is_output_kind(const Json& value) { return value == "logits" || value == "probabilities"; }

bool are_picture_measures(const Json& value) {
  return value.is_object() && value.size() == 3 &&
         std::ranges::all_of(std::array{"brightness", "contrast", "sharpness"}, [&](const char* key) {
           return value.contains(key) && is_number_within(value[key], 0, 255);
         });
}

std::string whole_to(int most) { return fmt::format("a whole number from 1 to {}", most); }

/// `input_size` serves if the card gives no size.
void read_resizing(const Fields& fields, std::optional<Size> input_size, DetectorCard& card) {
  const std::string a_side = whole_to(max_input_side);
  const auto resize = fields.need<std::string>("resize", "stretch, letterbox or short_side", is_resize);
  if (resize == "short_side") {
    card.resize = DetectorCard::Resize::short_side;
    card.size = {fields.need<int>("max_size", a_side, is_whole_to<max_input_side>),
                 fields.need<int>("size", a_side, is_whole_to<max_input_side>)};
    return;
  }
  card.resize = resize == "stretch" ? DetectorCard::Resize::stretch : DetectorCard::Resize::letterbox;
  if (input_size && !fields.json.contains("size")) {
    card.size = *input_size;
    return;
  }
  const auto [width, height] = fields.need<std::array<int, 2>>("size", "[width, height], each " + a_side, is_two_sides);
  card.size = {width, height};
}

DetectorCard read_detector(const Fields& fields, const ModelCard& base) {
  if (!fields.json.is_object()) throw Error(fmt::format("\"detector\" in {} must be a JSON object", fields.place));
  fields.expect_only({"resize", "size", "max_size", "stride", "rounding", "antialias", "min_score", "max_objects",
                      "nms_iou", "masks"});
  DetectorCard card = base.detector.value_or(DetectorCard());
  if (!base.detector || fields.json.contains("resize") || fields.json.contains("size") ||
      fields.json.contains("max_size"))
    read_resizing(fields, base.input_size, card);
  if (card.answer != DetectorCard::Answer::lists &&
      (card.resize != DetectorCard::Resize::letterbox || fields.json.contains("masks")))
    throw Error(fields.place + " cannot change how a YOLO model resizes, or gives its masks");
  fields.update<int>(card.stride, "stride", whole_to(max_stride), is_whole_to<max_stride>);
  if (const auto rounding = fields.find<std::string>("rounding", "torchvision or transformers", is_rounding))
    card.rounding = rounding == "transformers" ? Rounding::transformers : Rounding::torchvision;
  fields.update<bool>(card.antialias, "antialias", "true or false", is_flag);
  fields.update<float>(card.limits.min_score, "min_score", "from 0 to 1", is_fraction);
  fields.update<int>(card.limits.max_objects, "max_objects", whole_to(most_objects), is_whole_to<most_objects>);
  fields.update<double>(card.nms_iou, "nms_iou", "from 0 to 1", is_fraction);
  if (const auto masks = fields.find<std::string>("masks", "in_box or whole_input", is_mask_kind))
    card.masks = masks == "in_box" ? DetectorCard::Masks::in_box : DetectorCard::Masks::whole_input;
  return card;
}

/// A card that was left from another model must not swap this one's classes.
void read_classes(const Fields& fields, Names& classes) {
  const auto given = fields.find<Names>("classes", fmt::format("a list of up to {} names", max_classes), is_class_list);
  if (!given) return;
  bool is_moved = !classes.empty() && classes.size() != given->size();
  for (std::size_t i = 0; i < classes.size() && !is_moved; ++i)
    is_moved = (*given)[i] != classes[i] && contains(classes, (*given)[i]);
  if (is_moved)
    throw Error(
        fmt::format("the model's own classes are {}, in that order, and {} has others", listed(classes), fields.place));
  classes = *given;
}

void read_centre_crop(const Fields& fields, std::optional<CentreCrop>& crop) {
  if (const auto fraction = fields.find<double>("crop_pct", "from 0.5 to 1", is_crop_fraction)) crop = {*fraction};
  const auto interpolation = fields.find<std::string>("interpolation", "bilinear or bicubic", is_interpolation);
  if (interpolation == "bicubic" && !crop)
    throw Error(fmt::format("a bicubic \"interpolation\" in {} needs \"crop_pct\" too", fields.place));
  if (interpolation && crop) crop->is_bicubic = interpolation == "bicubic";
}

/// `accuracy` and `pictures` vouch for certain weights and settings. A card apart could outlive those, or change them.
void take_card_apart(const Fields& fields, ModelCard& base) {
  Names keys{"classes", "mean", "std", "channels", "detector"};
  if (!base.detector && !fields.json.contains("detector"))
    keys.insert(keys.end(), {"size", "crop_pct", "interpolation", "outputs"});
  fields.expect_only(keys);
  if (!base.accuracy.empty())
    throw Error(
        fmt::format("it carries its measured accuracy, which would not hold with {}; leave that out", fields.place));
  base.pictures.clear();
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
  if (list.empty() || !is_class_list(list)) throw Error("its metadata does not name each class");
  return list.get<Names>();
}

bool is_set(const Json& json, const char* key) { return json.contains(key) && json[key] == true; }

}  // namespace

ModelCard parse_ultralytics_card(std::string_view json) {
  const auto config = Json::parse(json, nullptr, /*allow_exceptions=*/false);
  if (!config.contains("task") || !config["task"].is_string() || !config.contains("imgsz")) return {};
  const Fields fields{config, "its metadata"};
  const auto task = config["task"].get<std::string>();
  const auto [height, width] = fields.need<std::array<int, 2>>("imgsz", "two sides", is_two_sides);
  ModelCard card{.classes = ultralytics_classes(config),
                 .mean = Rgb{0, 0, 0},
                 .deviation = Rgb{1, 1, 1},
                 .is_grey = fields.find<int>("channels", "1 or 3", is_channel_count) == 1};
  if (task == "classify") {
    card.size = std::min(height, max_crop_size);
    card.centre_crop.emplace();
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
                   .masks = task == "segment" ? DetectorCard::Masks::prototypes : DetectorCard::Masks::none};
  return card;
}

ModelCard parse_card(const CardText& text, ModelCard base) {
  if (text.json.empty() && !text.is_apart) return base;
  const auto json = Json::parse(text.json, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) throw Error(text.place + " is not a JSON object");

  const Fields fields{json, text.place};
  if (text.is_apart) take_card_apart(fields, base);
  read_classes(fields, base.classes);
  fields.update<int>(base.size, "size", whole_to(max_crop_size), is_whole_to<max_crop_size>);
  fields.update<Rgb>(base.mean, "mean", "three numbers", is_mean);
  fields.update<Rgb>(base.deviation, "std", "three numbers above 0", is_deviation);
  if (const auto channels = fields.find<int>("channels", "1 or 3", is_channel_count)) base.is_grey = channels == 1;
  read_centre_crop(fields, base.centre_crop);
  if (const auto outputs = fields.find<std::string>("outputs", "logits or probabilities", is_output_kind))
    base.gives_probabilities = outputs == "probabilities";
  if (json.contains("detector")) base.detector = read_detector({json["detector"], text.place}, base);
  fields.update<Pictures>(base.pictures, "pictures", "a brightness, a contrast and a sharpness, each from 0 to 255",
                          are_picture_measures);
  fields.update<Names>(base.trained_on, "trained_on", "a list of checksums", are_texts);
  if (json.contains("accuracy")) base.accuracy = json["accuracy"].dump();
  return base;
}

}  // namespace velours::model
