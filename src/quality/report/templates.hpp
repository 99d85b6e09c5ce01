// The pages' markup is in templates/, in inja's notation. The code gives it text and numbers, which it escapes.
#pragma once

#include <nlohmann/json.hpp>

#include <algorithm>
#include <span>
#include <string>

namespace velours::report {

/// What a template shows. An empty text counts as true in its conditions, so what is absent must be null.
using Fields = nlohmann::json;

/// The result is valid UTF-8, whatever the fields hold.
std::string render(const std::string& template_name, const Fields& fields);

/// An array with what `describe` makes of each item.
Fields each_of(const auto& items, const auto& describe) {
  Fields list = Fields::array();
  for (const auto& item : items) list.push_back(describe(item));
  return list;
}

/// The same for the first `most`, as `items`, with the number of the others as `left_out`.
Fields first_of(const auto& items, std::size_t most, const auto& describe) {
  const std::size_t shown = std::min(items.size(), most);
  return {{"items", each_of(std::span(items).first(shown), describe)}, {"left_out", items.size() - shown}};
}

}  // namespace velours::report
