#include "shapes.hpp"

#include <cmath>

#include "base/json.hpp"
#include "base/text.hpp"
#include "io/config/yaml.hpp"

namespace velours::capi {
namespace {

using Kind = Shape::Kind;

const std::map<std::string, Shape> plain_shapes{
    {"flag", Shape::flag()},     {"integer", Shape::integer(std::numeric_limits<int>::min())},
    {"number", Shape::number()}, {"fraction", Shape::fraction()},
    {"text", Shape::text()},     {"class", Shape::class_name()},
    {"file", Shape::file()},
};

Shape to_shape(const Setting& written) {
  if (plain_shapes.contains(written.text())) return plain_shapes.at(written.text());
  const auto wrong = [&] { return Error(in_quotes(written.describe()) + " is not a shape"); };
  if (written.entries().size() != 1) throw wrong();
  const auto& [word, inside, where] = written.entries().front();
  const auto& items = inside.items();

  if (word == "list") return Shape::list(to_shape(inside));
  if (word == "map") return Shape::map(to_shape(inside));
  if (word == "either" && items.size() == 2) return Shape::either(to_shape(items[0]), to_shape(items[1]));
  if ((word == "integer" || word == "number") && items.size() == 2) {
    if (std::ranges::any_of(items, [](const Setting& bound) { return bound && !parse_number(bound.text()); }))
      throw wrong();
    Shape shape = plain_shapes.at(word);
    shape.min = std::max(shape.min, items[0].number(shape.min));
    shape.max = std::min(shape.max, items[1].number(shape.max));
    return shape;
  }
  Shape shape{.kind = word == "record" ? Kind::record : Kind::text};
  if (word == "choice") {
    for (const Setting& choice : items) shape.names.push_back(choice.text());
  } else if (word == "record") {
    for (const auto& field : inside.entries()) {
      shape.names.push_back(field.key);
      shape.parts.push_back(to_shape(field.value));
    }
  }
  if (shape.names.empty()) throw wrong();
  return shape;
}

Json to_json(const Shape& shape) {
  const auto named = [](const char* word, Json inside) { return Json::object({{word, std::move(inside)}}); };
  if (shape.kind == Kind::list || shape.kind == Kind::map)
    return named(shape.kind == Kind::list ? "list" : "map", to_json(shape.parts[0]));
  if (shape.kind == Kind::either)
    return named("either", Json::array({to_json(shape.parts[0]), to_json(shape.parts[1])}));
  if (shape.kind == Kind::record) {
    Json fields = Json::object();
    for (std::size_t i = 0; i < shape.names.size(); ++i) fields[shape.names[i]] = to_json(shape.parts[i]);
    return named("record", fields);
  }
  if (!shape.names.empty()) return named("choice", shape.names);

  const auto& [word, plain] =
      *std::ranges::find(plain_shapes, shape.kind, [](const auto& entry) { return entry.second.kind; });
  if (shape.min == plain.min && shape.max == plain.max) return word;
  const auto bound = [](double own, double widest) { return own == widest ? Json() : Json(own); };
  return named(word.c_str(), Json::array({bound(shape.min, plain.min), bound(shape.max, plain.max)}));
}

Json to_json(const Setting& value, const Shape& shape) {
  if (!value) return nullptr;
  if (shape.kind == Kind::either) return to_json(value, shape.parts[shape.parts[0].has_form_of(value) ? 0 : 1]);
  if (shape.kind == Kind::flag) return value.flag();
  if (shape.kind == Kind::integer) return value.integer();
  if (shape.kind == Kind::number || shape.kind == Kind::fraction) return value.number();
  if (shape.parts.empty()) return value.text();

  Json json = shape.kind == Kind::list ? Json::array() : Json::object();
  for (const Setting& item : value.items()) json.push_back(to_json(item, shape.parts[0]));
  for (const auto& [key, entry, where] : value.entries()) {
    const auto field = shape.kind == Kind::record ? std::ranges::find(shape.names, key) - shape.names.begin() : 0;
    json[key] = to_json(entry, shape.parts.at(field));
  }
  return json;
}

}  // namespace

Setting parse_value(const std::string& yaml) {
  std::vector<Diagnostic> diagnostics;
  try {
    Setting value = config::parse_yaml(yaml, {}, diagnostics);
    if (diagnostics.empty()) return value;
  } catch (const InvalidPipeline& invalid) {
    diagnostics = invalid.diagnostics();
  }
  throw Error(in_quotes(yaml) + ": " + diagnostics.front().message);
}

Shape parse_shape(const std::string& yaml) { return to_shape(parse_value(yaml)); }

std::string shape_json(const Shape& shape) { return json_text(to_json(shape)); }

std::string value_json(const Setting& value, const Shape& shape) { return json_text(to_json(value, shape)); }

}  // namespace velours::capi
