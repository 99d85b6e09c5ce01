#include "types/label_files/json_fields.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace velours::labels {

std::string_view plain_words(const json::exception& error) {
  const std::string_view message = error.what();
  return message.substr(message.find("] ") + 2);
}

json parse_json(std::string_view text) {
  try {
    return json::parse(text);
  } catch (const json::exception& error) {
    throw Error(fmt::format("the file is not JSON: {:.200}", plain_words(error)));
  }
}

const json& field(const json& object, const char* key) {
  if (!object.contains(key) || object[key].is_null()) throw Error(fmt::format("it has no \"{}\"", key));
  return object[key];
}

bool has(const json& object, const char* key) { return object.contains(key) && !object[key].empty(); }

double number(const json& value) {
  if (value.is_number()) return value.get<double>();
  const auto parsed = value.is_string() ? parse_number(value.get_ref<const std::string&>()) : std::nullopt;
  if (parsed) return *parsed;
  throw Error("expected a number, but found " +
              (value.is_string() ? in_quotes(value.get_ref<const std::string&>()) : value.type_name()));
}

double number_or_0(const json& object, const char* key) { return has(object, key) ? number(object[key]) : 0; }

std::string identifier(const json& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_number_integer() ? value.dump() : fmt::format("{}", number(value));
}

bool is_list_of_points(const json& list) {
  return list.is_array() &&
         std::ranges::all_of(list, [](const json& item) { return item.is_array() && item.size() == 2; });
}

Polygon read_polygon(const json& list) {
  Polygon polygon;
  if (is_list_of_points(list)) {
    for (const json& point : list) polygon.push_back({number(point[0]), number(point[1])});
    return polygon;
  }
  if (!list.is_array() || list.size() % 2 != 0) throw Error("its polygon has an x without a y");
  for (std::size_t i = 0; i < list.size(); i += 2) polygon.push_back({number(list[i]), number(list[i + 1])});
  return polygon;
}

}  // namespace velours::labels
