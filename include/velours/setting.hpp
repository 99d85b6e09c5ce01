#pragma once

#include <concepts>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "velours/diagnostic.hpp"

namespace velours {

/// A parameter's value, with the place where it was written. A scalar stays text until a Shape says what it is, so
/// files, the command line and code all pass the same check.
class VELOURS_API Setting {
 public:
  enum class Kind { none, scalar, file, list, map };
  struct Entry;

  // Defined out of line, where Entry is complete.
  Setting();
  Setting(const Setting&);
  Setting(Setting&&) noexcept;
  Setting& operator=(const Setting&);
  Setting& operator=(Setting&&) noexcept;
  ~Setting();

  Setting(std::string text);
  Setting(const char* text) : Setting(std::string(text)) {}
  Setting(const std::filesystem::path& file);
  Setting(bool flag) : Setting(flag ? "true" : "false") {}
  Setting(double number);
  Setting(std::integral auto number) : Setting(std::to_string(number)) {}
  static Setting list(std::vector<Setting> items);
  static Setting map(std::vector<Entry> entries);

  [[nodiscard]] Setting at(Location where) &&;
  [[nodiscard]] const Location& where() const { return where_; }
  [[nodiscard]] Kind kind() const { return kind_; }
  explicit operator bool() const { return kind_ != Kind::none; }

  // The check leaves `none` in place of anything absent or wrong, and `none` reads as empty or as `otherwise`.
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool flag() const { return text_ == "true"; }
  [[nodiscard]] double number(double otherwise = 0) const;
  [[nodiscard]] int integer(int otherwise = 0) const { return static_cast<int>(number(otherwise)); }
  [[nodiscard]] const std::vector<Setting>& items() const { return items_; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] const Setting& operator[](std::string_view key) const;

  /// Adds or replaces an entry. A setting that is no map becomes one.
  void set(Entry entry);

  /// The value as one line of YAML, for people to read.
  [[nodiscard]] std::string describe() const;

 private:
  Kind kind_ = Kind::none;
  std::string text_;
  std::vector<Setting> items_;
  std::vector<Entry> entries_;
  Location where_;
};

struct Setting::Entry {
  std::string key;
  Setting value;
  Location where = {};  ///< Of the key.
};

}  // namespace velours
