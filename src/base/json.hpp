#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>

/// An absent value is null.
template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(auto& json, const std::optional<T>& value) {
    if (value) json = *value;
  }
  static void from_json(const auto& json, std::optional<T>& value) {
    value = json.is_null() ? std::nullopt : std::optional(json.template get<T>());
  }
};

namespace velours {

/// For files that people read: keys keep their order.
using Json = nlohmann::ordered_json;

/// File names need not be UTF-8; bytes that are not become U+FFFD.
inline std::string json_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

inline std::string valid_utf8(std::string_view text) { return Json::parse(json_text(text)).get<std::string>(); }

}  // namespace velours
