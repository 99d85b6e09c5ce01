// The parts of the page, in its order. One that has nothing to show is empty.
#pragma once

#include <algorithm>

#include "report/page.hpp"

namespace velours::report {

Html verdict_section(const Contents& contents);
Html shares_section(const Composition& composition, const Palette& palette);
Html timeline_section(const Composition& composition, const TimeSlices* slices);
Html photos_section(const Contents& contents, const Palette& palette);
Html heaviest_section(const Contents& contents);
Html tree_section(const Contents& contents, const Palette& palette);
Html caveats_section(const Composition& composition);

inline Html tag(Verdict verdict) {
  return verdict == Verdict::none ? Html() : html(R"(<span class="tag {0}">{0}</span>)", to_string(verdict));
}

inline Html swatch(std::string_view colour) {
  return html(R"(<span class="swatch" style="background: {}"></span>)", colour);
}

inline Html note(std::string_view text) { return html("<p class=\"quiet\">{}</p>\n", text); }

/// The first `most` items, each as `render` makes it, then a line for those left out.
Html first_of(const auto& items, std::size_t most, const auto& render, fmt::format_string<std::size_t> rest) {
  Html markup;
  for (std::size_t i = 0; i < std::min(items.size(), most); ++i) markup += render(items[i]);
  if (items.size() > most) markup += html(rest, items.size() - most);
  return markup;
}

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
