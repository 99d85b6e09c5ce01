#include "velours/diagnostic.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace velours {
namespace {

std::string sort_and_join(std::vector<Diagnostic>& diagnostics) {
  std::ranges::stable_sort(diagnostics, {}, &Diagnostic::where);
  diagnostics.erase(std::ranges::unique(diagnostics).begin(), diagnostics.end());
  std::string lines;
  for (const Diagnostic& diagnostic : diagnostics) lines += (lines.empty() ? "" : "\n") + diagnostic.text();
  return lines;
}

}  // namespace

std::string Diagnostic::text() const {
  if (where.file.empty()) return message;
  if (where.line == 0) return fmt::format("{}: {}", where.file, message);
  return fmt::format("{}:{}: {}", where.file, where.line, message);
}

InvalidPipeline::InvalidPipeline(std::vector<Diagnostic> diagnostics)
    : Error(sort_and_join(diagnostics)),
      diagnostics_(std::make_shared<const std::vector<Diagnostic>>(std::move(diagnostics))) {}

}  // namespace velours
