#include "core/names.hpp"
#include "core/text.hpp"
#include "report/sections.hpp"

namespace velours::report {
namespace {

std::string_view headline(Verdict verdict) {
  switch (verdict) {
    case Verdict::pass:
      return "Pass: the lot is within its limits";
    case Verdict::fail:
      return "Fail: the lot is outside its limits";
    case Verdict::inconclusive:
      return "Inconclusive: the photos do not settle it";
    case Verdict::none:
      break;
  }
  return "No verdict: no limits are set";
}

/// The interval against the range that the limit allows.
Html gauge(const Limit& limit, double figure, Interval interval) {
  const Axis axis = Axis::around({interval.low, interval.high}, &limit);
  const auto span = [&](std::string_view kind, double from, double to) {
    return html(R"(<span class="{}" style="left: {:.1f}%; width: {:.1f}%"></span>)", kind, axis.place(from),
                axis.place(to) - axis.place(from));
  };
  Html marks = span("allowed", limit.min.value_or(0), limit.max.value_or(1));
  for (const auto& bound : {limit.min, limit.max}) {
    if (bound) marks += span("bound", *bound, *bound);
  }
  return html(R"(<div class="gauge" aria-hidden="true">{}{}{}</div>)", marks,
              span("range", interval.low, interval.high), span("point", figure, figure));
}

Html card(const Limit& limit, const Share& share) {
  const std::optional<double> figure = limit.figure_of(share);
  const std::optional<Interval> interval = limit.interval_of(share);
  return html(R"(<div class="card {}"><h3>{}{}</h3>
<p><strong>{}</strong> of the {}</p>{}
<p class="quiet">95% interval: {}<br>Limit: {}</p></div>
)",
              to_string(limit.verdict), html("<span>{}</span>", limit.name), tag(limit.verdict),
              percent(figure, &limit), limit.by_mass ? "estimated mass" : "area",
              figure && interval ? gauge(limit, *figure, *interval) : Html(), to_string(interval, &limit),
              to_string(limit));
}

}  // namespace

Axis Axis::around(std::vector<double> shares, const Limit* limit) {
  if (limit != nullptr && limit->min > 0) shares.push_back(*limit->min);
  if (limit != nullptr && limit->max && limit->max < 1) shares.push_back(*limit->max);
  if (shares.empty()) return {};
  const auto [least, most] = std::ranges::minmax(shares);
  constexpr double headroom = 1.2;
  constexpr double narrowest = 0.001;
  if (least > 0.5) return {1 - std::max(headroom * (1 - least), narrowest), 1};
  return {0, std::clamp(headroom * most, narrowest, 1.0)};
}

Html verdict_section(const Contents& contents) {
  const Composition& composition = contents.composition;
  Names remarks = composition.remarks();
  if (contents.slices != nullptr) {
    const Names failing = contents.slices->names_with(Verdict::fail);
    if (!failing.empty()) remarks.push_back("Out of limits: " + listed(failing) + ".");
  }
  const auto paragraph = [](const std::string& remark) { return html("<p>{}</p>\n", remark); };
  const auto card_of = [&](const Limit& limit) { return card(limit, composition.share(limit.name)); };
  return html("<section class=\"verdict {}\">\n<h2>{}</h2>\n{}</section>\n<div class=\"cards\">\n{}</div>\n",
              to_string(composition.verdict), headline(composition.verdict),
              first_of(remarks, 100, paragraph, "<p>And {} more remarks.</p>\n"),
              first_of(composition.limits, 100, card_of, "<p>And {} more limits.</p>\n"));
}

}  // namespace velours::report
