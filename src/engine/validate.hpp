#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "velours/registry.hpp"

namespace velours {

/// Holds a step's parameters against its schema.
class Validator {
 public:
  explicit Validator(std::vector<Diagnostic>& diagnostics, decltype(Registry::fetch_file) fetch_file = {})
      : diagnostics_(diagnostics), fetch_file_(std::move(fetch_file)) {}

  /// The parameters in one spelling, with defaults for those that are absent or wrong, and `none` for wrong parts.
  Setting params(const std::string& step, const Location& where, const Setting& written, std::span<const Param> schema,
                 std::optional<std::vector<std::string>> classes = {});

  std::map<std::filesystem::path, std::string> stamps;  ///< Of each file that a parameter has named.
  std::vector<std::string> warnings;

 private:
  // `path` is STEP.PARAM, with any keys after it.
  Setting value(const std::string& path, const Setting& written, const Shape& shape);
  Setting number(const std::string& path, const Setting& written, const Shape& shape);
  Setting file(const std::string& path, const Setting& written);
  Setting fetched_file(const std::string& path, const Setting& written);
  Setting noted(const std::filesystem::path& file, const Location& where);
  Setting list(const std::string& path, const Setting& written, const Shape& shape);
  Setting map(const std::string& path, const Setting& written, const Shape& shape);
  Setting reject(const std::string& path, const Location& where, std::string_view message);
  Setting mismatch(const std::string& path, const Setting& written, const Shape& shape, std::string_view hint = {});

  std::vector<Diagnostic>& diagnostics_;
  decltype(Registry::fetch_file) fetch_file_;
  std::optional<std::vector<std::string>> classes_;  // of the step in hand
};

}  // namespace velours
