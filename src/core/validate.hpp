#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "velours/schema.hpp"

namespace velours {

/// Holds a step's parameters against its schema.
class Validator {
 public:
  /// Adds to `diagnostics`, and to `files` every file that a parameter names.
  Validator(std::vector<Diagnostic>& diagnostics, std::vector<std::filesystem::path>& files)
      : diagnostics_(diagnostics), files_(files) {}

  /// The parameters in one spelling, with defaults for those that are absent or wrong, and `none` for wrong parts.
  Setting params(const std::string& step, const Location& where, const Setting& written, std::span<const Param> schema,
                 std::optional<std::vector<std::string>> classes = {});

 private:
  // `path` is STEP.PARAM, with any keys after it.
  Setting value(const std::string& path, const Setting& written, const Shape& shape);
  Setting number(const std::string& path, const Setting& written, const Shape& shape);
  Setting file(const std::string& path, const Setting& written);
  Setting list(const std::string& path, const Setting& written, const Shape& shape);
  Setting map(const std::string& path, const Setting& written, const Shape& shape);
  Setting reject(const std::string& path, const Location& where, std::string_view message);
  Setting mismatch(const std::string& path, const Setting& written, const Shape& shape, std::string_view hint = {});

  std::vector<Diagnostic>& diagnostics_;
  std::vector<std::filesystem::path>& files_;
  std::optional<std::vector<std::string>> classes_;  // of the step in hand
};

}  // namespace velours
