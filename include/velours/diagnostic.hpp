#pragma once

#include <memory>
#include <string>
#include <vector>

#include "velours/error.hpp"

namespace velours {

/// Where something was written. Empty for a pipeline built in code.
struct Location {
  std::string file;
  int line = 0;  ///< From 1; 0 if unknown.

  auto operator<=>(const Location&) const = default;
};

/// One mistake in a pipeline.
struct VELOURS_API Diagnostic {
  Location where;
  std::string message;

  /// `FILE:LINE: message`
  [[nodiscard]] std::string text() const;
  auto operator<=>(const Diagnostic&) const = default;
};

/// Every mistake that the check found, in the order of the file. `what()` has one a line.
class VELOURS_API InvalidPipeline : public Error {
 public:
  explicit InvalidPipeline(std::vector<Diagnostic> diagnostics);

  [[nodiscard]] const std::vector<Diagnostic>& diagnostics() const { return *diagnostics_; }

 private:
  std::shared_ptr<const std::vector<Diagnostic>> diagnostics_;  // shared, as copying an exception must not throw
};

}  // namespace velours
