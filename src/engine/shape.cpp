#include <fmt/format.h>

#include "base/text.hpp"
#include "velours/schema.hpp"

namespace velours {
namespace {

std::string with_range(std::string_view noun, const Shape& shape) {
  const bool has_max = shape.max < std::numeric_limits<int>::max();
  if (shape.min == -Shape::unbounded) return has_max ? fmt::format("{} up to {}", noun, shape.max) : std::string(noun);
  if (has_max) return fmt::format("{} from {} to {}", noun, shape.min, shape.max);
  return fmt::format("{} of {} or more", noun, shape.min);
}

}  // namespace

Shape Shape::record(const std::vector<std::pair<std::string, Shape>>& fields) {
  Shape shape{.kind = Kind::record};
  for (const auto& [name, field] : fields) {
    shape.names.push_back(name);
    shape.parts.push_back(field);
  }
  return shape;
}

bool Shape::has_form_of(const Setting& setting) const {
  if (kind == Kind::list) return setting.kind() == Setting::Kind::list;
  if (kind == Kind::map || kind == Kind::record) return setting.kind() == Setting::Kind::map;
  return setting.kind() == Setting::Kind::scalar || setting.kind() == Setting::Kind::file;
}

std::string Shape::describe() const {
  switch (kind) {
    case Kind::flag:
      return "true or false";
    case Kind::integer:
      return with_range("a whole number", *this);
    case Kind::number:
    case Kind::fraction:
      return with_range("a number", *this);
    case Kind::text:
      return names.empty() ? "text" : listed(names, "or");
    case Kind::class_name:
      return "a class";
    case Kind::file:
      return "a file";
    case Kind::list:
      return "[" + parts[0].describe() + ", …]";
    case Kind::map:
      return "{name: " + parts[0].describe() + ", …}";
    case Kind::record: {
      std::string fields;
      for (std::size_t i = 0; i < names.size(); ++i)
        fields += (i == 0 ? "" : ", ") + names[i] + ": " + parts[i].describe();
      return "{" + fields + "}";
    }
    case Kind::either:
      return parts[0].describe() + ", or " + parts[1].describe();
  }
  return {};
}

}  // namespace velours
