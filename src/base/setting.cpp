#include "velours/setting.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"

namespace velours {

Setting::Setting() = default;
Setting::Setting(const Setting&) = default;
Setting::Setting(Setting&&) noexcept = default;
Setting& Setting::operator=(const Setting&) = default;
Setting& Setting::operator=(Setting&&) noexcept = default;
Setting::~Setting() = default;

Setting::Setting(std::string text) : kind_(Kind::scalar), text_(std::move(text)) {}

Setting::Setting(const std::filesystem::path& file) : kind_(Kind::file), text_(file.string()) {}

Setting::Setting(double number) : Setting(fmt::format("{}", number)) {}

Setting Setting::list(std::vector<Setting> items) {
  Setting setting;
  setting.kind_ = Kind::list;
  setting.items_ = std::move(items);
  return setting;
}

Setting Setting::map(std::vector<Entry> entries) {
  Setting setting;
  setting.kind_ = Kind::map;
  setting.entries_ = std::move(entries);
  return setting;
}

Setting Setting::at(Location where) && {
  where_ = std::move(where);
  return std::move(*this);
}

double Setting::number(double otherwise) const { return parse_number(text_).value_or(otherwise); }

const Setting& Setting::operator[](std::string_view key) const {
  static const Setting none;
  const auto found = std::ranges::find(entries_, key, &Entry::key);
  return found == entries_.end() ? none : found->value;
}

void Setting::set(Entry entry) {
  if (kind_ != Kind::map) *this = map({}).at(entry.where);
  const auto found = std::ranges::find(entries_, entry.key, &Entry::key);
  if (found == entries_.end()) {
    entries_.push_back(std::move(entry));
  } else {
    *found = std::move(entry);
  }
}

std::string Setting::describe() const {
  if (kind_ != Kind::list && kind_ != Kind::map) return text_;
  std::vector<std::string> parts;
  parts.reserve(items_.size() + entries_.size());
  for (const Setting& item : items_) parts.push_back(item.describe());
  for (const Entry& entry : entries_) parts.push_back(entry.key + ": " + entry.value.describe());
  const std::string inside = fmt::format("{}", fmt::join(parts, ", "));
  return kind_ == Kind::list ? "[" + inside + "]" : "{" + inside + "}";
}

}  // namespace velours
