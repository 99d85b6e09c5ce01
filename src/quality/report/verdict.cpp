#include "base/names.hpp"
#include "quality/report/sections.hpp"

namespace velours::report {
namespace {

/// The interval against the range that the limit allows.
Fields gauge(const Limit& limit, double figure, Interval interval) {
  const Axis axis = Axis::around({interval.low, interval.high}, &limit);
  Fields marks = Fields::array();
  const auto mark = [&](std::string_view kind, double from, double to) {
    marks.push_back({{"kind", kind}, {"left", axis.place(from)}, {"width", axis.place(to) - axis.place(from)}});
  };
  mark("allowed", limit.min.value_or(0), limit.max.value_or(1));
  for (const auto& bound : {limit.min, limit.max}) {
    if (bound) mark("bound", *bound, *bound);
  }
  mark("range", interval.low, interval.high);
  mark("point", figure, figure);
  return marks;
}

Fields card(const Limit& limit, const Share& share) {
  const std::optional<double> figure = limit.figure_of(share);
  const std::optional<Interval> interval = limit.interval_of(share);
  return {{"name", limit.name},
          {"verdict", to_string(limit.verdict)},
          {"figure", percent(figure, &limit)},
          {"whole", whole_of(limit.basis())},
          {"gauge", figure && interval ? gauge(limit, *figure, *interval) : Fields()},
          {"interval", to_string(interval, &limit)},
          {"limit", to_string(limit)}};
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

Fields verdict_section(const Contents& contents) {
  const Composition& composition = contents.composition;
  Names remarks = composition.remarks();
  if (contents.slices != nullptr) {
    if (const auto failures = contents.slices->remark_on_failures()) remarks.push_back(*failures);
  }
  const auto card_of = [&](const Limit& limit) { return card(limit, composition.share(limit.name)); };
  constexpr std::size_t most = 100;
  return {{"kind", to_string(composition.verdict)},
          {"check", in_words(composition.model_errors.check)},
          {"remarks", first_of(remarks, most, std::identity())},
          {"limits", first_of(composition.limits, most, card_of)}};
}

}  // namespace velours::report
