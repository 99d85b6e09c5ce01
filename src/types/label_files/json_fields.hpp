// Reading label files' JSON, with messages that say which entry is wrong.
#pragma once

#include <fmt/format.h>

#include <filesystem>

#include "base/json.hpp"
#include "velours/error.hpp"
#include "velours/mask.hpp"

namespace velours::labels {

using nlohmann::json;

constexpr std::size_t max_label_file_bytes = std::size_t{2} << 30U;

json parse_json(std::string_view text);

/// A JSON error's message without the library's "[json.exception…]".
std::string_view plain_words(const json::exception& error);

/// Throws Error if it is absent or null.
const json& field(const json& object, const char* key);
/// False if it is absent, null, or an empty list or map.
bool has(const json& object, const char* key);

/// Some tools write numbers in quotes.
double number(const json& value);
/// 0 if it is absent or null.
double number_or_0(const json& object, const char* key);
/// The same for 7, 7.0 and "7".
std::string identifier(const json& value);

bool is_list_of_points(const json& list);
/// From [[x, y], …] or [x, y, …].
Polygon read_polygon(const json& list);

/// Calls `read` on each value of a list or map, and says which one it was that failed.
void for_each_value(const json& values, std::string_view what, const auto& read) {
  if (!values.is_structured()) throw Error(fmt::format("its {} are not a list", what));
  for (std::size_t number = 1; const json& value : values) {
    try {
      read(value);
    } catch (const json::exception& error) {
      throw Error(fmt::format("entry {} of its {}: {}", number, what, plain_words(error)));
    } catch (const Error& error) {
      throw Error(fmt::format("entry {} of its {}: {}", number, what, error.what()));
    }
    ++number;
  }
}

}  // namespace velours::labels
