// Lists of names, in the order that users gave them.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace velours {

using Names = std::vector<std::string>;

/// `names.size()` if it is not there.
inline std::size_t index_of(std::span<const std::string> names, std::string_view name) {
  return std::ranges::find(names, name) - names.begin();
}

inline bool contains(std::span<const std::string> names, std::string_view name) {
  return index_of(names, name) < names.size();
}

/// Appends the name unless it is there, and returns its index.
inline std::size_t add_once(Names& names, const std::string& name) {
  const std::size_t index = index_of(names, name);
  if (index == names.size()) names.push_back(name);
  return index;
}

/// The `name` of each item.
template <class Items>
Names names_of(const Items& items) {
  Names names;
  names.reserve(items.size());
  for (const auto& item : items) names.push_back(item.name);
  return names;
}

}  // namespace velours
