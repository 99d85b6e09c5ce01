#include <fmt/format.h>

#include "base/text.hpp"
#include "quality/report/sections.hpp"

namespace velours::report {

namespace {

Fields with_unit(std::optional<double> figure, std::string_view unit) {
  return figure ? Fields(fmt::format("{} {}", three_digits(*figure), unit)) : Fields();
}

}  // namespace

Fields shares_section(const Composition& composition, const Palette& palette) {
  const std::vector<Share> classes = largest_first(composition.classes);
  const bool has_mass = !classes.empty() && classes.front().estimated_mass_share;
  const bool has_count = std::ranges::any_of(composition.limits, &Limit::by_count);
  const auto row = [&](const Share& share) -> Fields {
    const Limit* limit = composition.limit(share.name);
    Fields figures = Fields::array();
    const auto add_figure = [&](std::optional<double> figure, std::optional<Interval> interval) {
      figures.push_back({{"share", percent(figure, limit)}, {"interval", interval ? to_string(interval, limit) : ""}});
    };
    add_figure(share.area_share, share.area_interval);
    if (has_mass) add_figure(share.estimated_mass_share, share.mass_interval);
    if (has_count) add_figure(share.count_share, share.count_interval);
    const bool is_assumed = share.name == composition.rest && share.count == 0;
    return {{"name", share.name},
            {"is_group", !share.members.empty()},
            {"parts", listed(share.parts)},
            {"colour", palette[share.name]},
            {"count", is_assumed ? "–" : std::to_string(share.count)},
            {"rate", is_assumed ? Fields() : with_unit(share.pieces_per_minute, "a minute")},
            {"size", with_unit(share.square_metres, "m²")},
            {"mass", with_unit(share.estimated_kg_per_hour, "kg/h")},
            {"width", 100 * share.area_share.value_or(0)},
            {"plain_share", percent(share.area_share)},
            {"figures", figures}};
  };
  constexpr std::size_t most_rows = 200;
  return {{"classes", first_of(classes, most_rows, row)},
          {"groups", first_of(largest_first(composition.groups), most_rows, row)},
          {"has_mass", has_mass},
          {"has_size", !classes.empty() && classes.front().square_metres},
          {"has_count", has_count},
          {"has_overlaps", composition.overlapping_photos > 0},
          {"about_intervals", composition.about_intervals()}};
}

}  // namespace velours::report
