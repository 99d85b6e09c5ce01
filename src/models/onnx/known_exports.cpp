#include "models/onnx/known_exports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "base/names.hpp"
#include "base/text.hpp"
#include "models/onnx/python_literal.hpp"

namespace velours::model {
namespace {

using Json = nlohmann::json;

/// Ultralytics writes each value as Python prints it.
ModelCard ultralytics_card(const std::map<std::string, std::string>& metadata) {
  Json config{{"task", metadata.at("task")}};
  for (const char* key : {"imgsz", "names", "stride", "channels", "end2end", "args"}) {
    if (metadata.contains(key)) config[key] = Json::parse(python_literal_as_json(metadata.at(key)), nullptr, false);
    if (config.contains(key) && config[key].is_discarded())
      throw Error(fmt::format("\"{}\" in its metadata is not as Ultralytics writes it", key));
  }
  ModelCard card = parse_ultralytics_card(config.dump(-1, ' ', false, Json::error_handler_t::replace));
  if (card.detector && card.detector->answer == DetectorCard::Answer::yolo_corners) {
    // The network inside cannot be reached, so the export's own NMS stands.
    card.detector->answer = DetectorCard::Answer::yolo_end_to_end;
    card.detector->nms_iou.reset();
  }
  return card;
}

/// How every RF-DETR takes its image, which its older exports do not say.
Json rf_detr_defaults(const OnnxSignature& signature) {
  Json card{{"mean", imagenet_mean}, {"std", imagenet_deviation}, {"detector", {{"resize", "stretch"}}}};
  if (contains(signature.outputs, "masks")) card["detector"]["masks"] = "whole_input";
  return card;
}

ModelCard rf_detr_card(const OnnxSignature& signature, const ModelCard& base) {
  Json card = rf_detr_defaults(signature);
  const auto text = signature.metadata.find("rfdetr_inference");
  if (text == signature.metadata.end()) return parse_card({card.dump(), "its metadata"}, base);
  std::map<int, std::string> names;
  try {
    const Json own = Json::parse(text->second);
    if (own.at("schema_version") != 1) throw Error("it is from a newer RF-DETR, whose metadata Velours does not know");
    if (const std::string task = own.at("task"); task != "detect" && task != "segment")
      throw Error("it is an RF-DETR for the task " + in_quotes(task) + "; Velours runs detect and segment");
    for (const auto& [label, name] : own.at("class_id_to_name").items()) names[Json::parse(label)] = name;
    for (const auto& [label, name] : names) card["classes"].push_back(name);
    card["mean"] = own.at("means");
    card["std"] = own.at("stds");
    card["detector"]["size"] = {own.at("input_shape").at(3), own.at("input_shape").at(2)};
    card["detector"]["antialias"] = own.at("resize_antialias");
    card["detector"]["max_objects"] = own.at("num_select");
  } catch (const Json::exception&) {
    throw Error("its metadata is not as RF-DETR writes it");
  }
  ModelCard parsed = parse_card({card.dump(), "its metadata"}, base);
  for (const auto& [label, name] : names) parsed.detector->columns.push_back(label);
  return parsed;
}

}  // namespace

ModelCard card_of(const OnnxSignature& signature) {
  const auto& [shape, outputs, metadata] = signature;
  ModelCard card{.assumes_imagenet = false};
  if (shape.size() != 4 || (shape[1] > 0 && shape[1] != 1 && shape[1] != 3))
    throw Error(
        fmt::format("its input has the shape [{}], not [images, channels, height, width]", fmt::join(shape, ", ")));
  if (std::max(shape[2], shape[3]) > max_input_side)
    throw Error(fmt::format("its input is over {} pixels wide or high", max_input_side));
  card.is_grey = shape[1] == 1;
  if (shape[2] > 0 && shape[3] > 0) card.input_size = {static_cast<int>(shape[3]), static_cast<int>(shape[2])};
  if (metadata.contains(card_file_name)) return parse_card({metadata.at(card_file_name)}, card);
  if (metadata.contains("task") && metadata.contains("imgsz")) return ultralytics_card(metadata);
  const bool is_older_rf_detr = contains(outputs, "dets") && contains(outputs, "labels") && card.input_size;
  return metadata.contains("rfdetr_inference") || is_older_rf_detr ? rf_detr_card(signature, card) : card;
}

}  // namespace velours::model
