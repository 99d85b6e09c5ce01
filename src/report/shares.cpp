#include "core/text.hpp"
#include "report/sections.hpp"

namespace velours::report {
namespace {

constexpr std::size_t most_rows = 200;

Html figure_cell(std::optional<double> figure, std::optional<Interval> interval, const Limit* limit) {
  return html(R"(<td class="number">{}<small>{}</small></td>)", percent(figure, limit),
              interval ? to_string(interval, limit) : "");
}

}  // namespace

Html shares_section(const Composition& composition, const Palette& palette) {
  const std::vector<Share> classes = largest_first(composition.classes);
  const bool has_mass = !classes.empty() && classes.front().estimated_mass_share;
  const auto row = [&](const Share& share) {
    const Limit* limit = composition.limit(share.name);
    Html cells = share.members.empty()
                     ? html(R"(<th scope="row">{}{}</th>)", swatch(palette[share.name]), share.name)
                     : html(R"(<th scope="row">{}<small>{}</small></th>)", share.name, listed(share.parts));
    cells += html(R"(<td class="number">{}</td>)",
                  share.name == composition.rest && share.count == 0 ? "–" : std::to_string(share.count));
    cells += figure_cell(share.area_share, share.area_interval, limit);
    if (has_mass) cells += figure_cell(share.estimated_mass_share, share.mass_interval, limit);
    return html("<tr>{}</tr>\n", cells);
  };
  const auto rows = [&](const std::vector<Share>& shares) {
    if (shares.empty()) return Html();
    return html("<tbody>\n{}</tbody>\n",
                first_of(shares, most_rows, row, "<tr><td colspan=\"3\">And {} smaller ones.</td></tr>\n"));
  };

  Html bar;
  for (const Share& share : std::span(classes).first(std::min(classes.size(), most_rows))) {
    bar += html(R"(<span style="width: {:.3f}%; background: {}" title="{} {}"></span>)",
                100 * share.area_share.value_or(0), palette[share.name], share.name, percent(share.area_share));
  }
  return html(R"(<h2>Composition</h2>
<div class="bar" aria-hidden="true">{}</div>
<table>
<thead><tr><th>Material</th><th class="number">{}</th><th class="number">Share of area<small>95% interval</small></th>{}</tr></thead>
{}{}</table>
{})",
              bar, composition.from_video ? "Sightings" : "Objects",
              Html{has_mass ? R"(<th class="number">Estimated share of mass<small>95% interval</small></th>)" : ""},
              rows(classes), rows(largest_first(composition.groups)),
              note(fmt::format("Shares are of the area that the camera sees, pooled over all photos. {} {}",
                               has_mass ? "Mass is estimated from that area and a grammage, not weighed."
                                        : "Area is only a proxy for weight.",
                               Composition::about_intervals)));
}

}  // namespace velours::report
