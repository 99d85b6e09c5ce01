// What each part of the page shows, in the page's order. A part's template has its name.
#pragma once

#include <algorithm>

#include "quality/report/page.hpp"
#include "quality/report/templates.hpp"

namespace velours::report {

Fields verdict_section(const Contents& contents);
Fields shares_section(const Composition& composition, const Palette& palette);
Fields timeline_section(const Contents& contents);
Fields evidence_section(const Contents& contents, const Palette& palette);
Fields caveats_section(const Composition& composition);
Fields method_section(const Composition& composition);

/// The rows of accuracy.html, which the evaluation's page has too.
Fields accuracy_rows(const std::vector<ClassAccuracy>& classes);

/// Shares from `low` to `high`, along a chart.
struct Axis {
  double low = 0;
  double high = 1;

  /// Wide enough for all of `shares` and the limit. It starts from 0, or ends at 100% if all are near that.
  static Axis around(std::vector<double> shares, const Limit* limit);

  /// From 0 to 100.
  [[nodiscard]] double place(double share) const { return 100 * std::clamp((share - low) / (high - low), 0.0, 1.0); }
};

}  // namespace velours::report
