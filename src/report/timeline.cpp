#include <fmt/ranges.h>

#include "core/text.hpp"
#include "data/series.hpp"
#include "report/sections.hpp"

namespace velours::report {
namespace {

using Kind = TimeSlice::Kind;

constexpr std::size_t most_bars = 120;

/// Runs of photos in their order, for a lot whose slices are missing, too few or too many to draw.
std::vector<TimeSlice> stretches_of(const Series& series) {
  Samples photos = series.all();
  std::erase_if(photos, [](const Sample* photo) { return !photo->counts() || photo->departed; });
  const std::size_t count = std::min(photos.size(), most_bars / 2);
  std::vector<TimeSlice> stretches;
  for (std::size_t i = 0; i < count; ++i) {
    const Samples some(photos.data() + i * photos.size() / count, photos.data() + (i + 1) * photos.size() / count);
    stretches.push_back({.name = some.front()->name, .composition = compose(series, some, {})});
  }
  return stretches;
}

/// The shares that have a limit, or else the largest that were measured.
Names names_to_follow(const Composition& lot, std::size_t most) {
  Names names = names_of(lot.limits);
  if (names.empty()) {
    std::vector<Share> shares = largest_first(lot.classes);
    std::erase_if(shares, [](const Share& share) { return share.count == 0; });
    names = names_of(shares);
  }
  names.resize(std::min(names.size(), most));
  return names;
}

struct Reading {
  Reading(const Composition& slice, const std::string& name) : limit(slice.limit(name)) {
    const Limit basis = limit != nullptr ? *limit : Limit();
    figure = basis.figure_of(slice.share(name));
    interval = basis.interval_of(slice.share(name));
    verdict = limit != nullptr ? limit->verdict : Verdict::none;
  }

  const Limit* limit;
  std::optional<double> figure;
  std::optional<Interval> interval;
  Verdict verdict;
};

Html column(const TimeSlice& slice, const std::string& name, const Axis& axis) {
  const Reading reading(slice.composition, name);
  if (!reading.figure) return html(R"(<div class="gap" title="{}"></div>)", slice.name);
  // A few photos can hardly be judged, so a mere run of them gets no verdict.
  const bool is_judged = slice.start.has_value();
  Html marks = html(R"(<i style="height: {:.1f}%"></i>)", axis.place(*reading.figure));
  if (is_judged) {
    marks += html(R"(<u style="bottom: {:.1f}%; top: {:.1f}%"></u>)", axis.place(reading.interval->low),
                  100 - axis.place(reading.interval->high));
  }
  return html(R"(<div class="{}{}" title="{}: {}">{}</div>)", to_string(is_judged ? reading.verdict : Verdict::none),
              slice.composition.flagged.empty() ? "" : " flagged", slice.name, percent(reading.figure, reading.limit),
              marks);
}

Html chart(const Composition& lot, const std::string& name, std::span<const TimeSlice> slices) {
  const Limit* limit = lot.limit(name);
  std::vector<double> figures;
  for (const TimeSlice& slice : slices) {
    if (const auto figure = Reading(slice.composition, name).figure) figures.push_back(*figure);
  }
  const Axis axis = Axis::around(figures, limit);
  Html plot;
  for (const TimeSlice& slice : slices) plot += column(slice, name, axis);
  for (const auto& bound :
       {limit != nullptr ? limit->min : std::nullopt, limit != nullptr ? limit->max : std::nullopt}) {
    if (bound) plot += html(R"(<hr style="bottom: {:.1f}%">)", axis.place(*bound));
  }
  const auto label = [](double share) { return fmt::format("{:.3g}%", 100 * share); };
  return html(R"(<figure class="chart"><figcaption><strong>{}</strong>{}</figcaption>
<div class="scale"><span>{}</span><span>{}</span></div><div class="plot" role="img" aria-label="{} over time">{}</div>
<div class="ends"><span>{}</span><span>{}</span></div></figure>
)",
              name, limit != nullptr ? html(R"( <span class="key"></span> {})", to_string(*limit)) : Html(),
              label(axis.high), label(axis.low), name, plot, slices.front().name, slices.back().name);
}

/// From "2026-03-29T03:00:00+02:00".
std::string clock_time(const TimeSlice::Edge& edge, bool with_date) {
  const std::size_t t = edge.local.find('T');
  const std::string time = edge.local.substr(t + 1, edge.local.substr(t + 7, 2) == "00" ? 5 : 8);
  return with_date ? edge.local.substr(0, t) + " " + time : time;
}

std::string duration_text(double seconds) {
  return seconds < 120    ? fmt::format("{:.0f} s", seconds)
         : seconds < 7200 ? fmt::format("{:.0f} min", seconds / 60)
                          : fmt::format("{:.1f} h", seconds / 3600);
}

std::string details_of(const TimeSlice& slice) {
  const Composition& figures = slice.composition;
  Names details;
  if (slice.start) {
    const std::string day = slice.start->local.substr(0, slice.start->local.find('T'));
    const bool names_its_start = slice.name.starts_with(clock_time(*slice.start, true));
    if (!names_its_start) {
      details.push_back(clock_time(*slice.start, !slice.name.starts_with(day)) + " to " +
                        clock_time(*slice.end, !slice.end->local.starts_with(day)));
    }
    const double seconds = std::chrono::duration<double>(slice.end->time - slice.start->time).count();
    const double even_pause = seconds / static_cast<double>(figures.lot.done + 1);
    if (slice.longest_pause_seconds > std::max(seconds / 10, 5 * even_pause)) {
      details.push_back("no photo for " + duration_text(slice.longest_pause_seconds));
    }
  }
  const auto detail = [&](std::size_t photos, std::string_view state) {
    if (photos > 0) details.push_back(fmt::format("{} {}", photos, state));
  };
  if (figures.has(Doubt::unseen) && slice.kind != Kind::gap)
    details.push_back(percent(figures.least_seeing_camera()->seen) + " of the time seen");
  detail(figures.flagged_photos(), "flagged");
  detail(figures.repeated_photos(), "repeated");
  detail(figures.departed_photos, "no longer there");
  detail(figures.lot.failed.size(), "failed");
  return fmt::format("{}", fmt::join(details, " · "));
}

Html table(const Composition& lot, const TimeSlices& slices) {
  const Names names = names_to_follow(lot, 3);
  // Of too many, those that fail come first in line for a place.
  constexpr std::size_t most_rows = 200;
  std::vector<const TimeSlice*> shown;
  shown.reserve(slices.items.size());
  for (const TimeSlice& slice : slices.items) shown.push_back(&slice);
  std::ranges::stable_sort(shown, {}, [](const TimeSlice* slice) {
    return slice->composition.verdict == Verdict::fail || !slice->start ? 0 : slice->kind == Kind::gap ? 1 : 2;
  });
  shown.resize(std::min(shown.size(), most_rows));
  std::ranges::sort(shown);

  Html head;
  for (const std::string& name : names) {
    const Limit* limit = lot.limit(name);
    head += html(R"(<th class="number">{}{}</th>)", name, limit != nullptr && limit->by_mass ? " by mass" : "");
  }
  Html rows;
  for (const TimeSlice* slice : shown) {
    Html cells;
    for (const std::string& name : names) {
      const Reading reading(slice->composition, name);
      cells += html(R"(<td class="number {}">{}</td>)", reading.verdict == Verdict::fail ? "over" : "",
                    percent(reading.figure, reading.limit));
    }
    rows +=
        html(R"(<tr class="{}"><th scope="row">{}<small>{}</small></th><td>{}</td>{}<td class="number">{}</td></tr>)"
             "\n",
             to_string(slice->kind), slice->name, details_of(*slice),
             slice->kind == Kind::gap ? Html() : tag(slice->composition.verdict), cells, slice->composition.lot.done);
  }
  Html notes = note("Times are those of " + slices.zone + ".");
  if (shown.size() < slices.items.size())
    notes += note(fmt::format("These are {} of {} slices; the CSV file has all.", shown.size(), slices.items.size()));
  for (const std::string& remark : slices.remarks) notes += note(remark);
  return html(R"(<div class="scroll"><table>
<thead><tr><th>{}</th><th>Verdict</th>{}<th class="number">Photos</th></tr></thead>
<tbody>
{}</tbody></table></div>
{})",
              slices.are_lots ? "Lot" : "Period", head, rows, notes);
}

}  // namespace

Html timeline_section(const Composition& composition, const TimeSlices* slices) {
  std::span<const TimeSlice> bars;
  if (slices != nullptr)
    bars = {slices->items.begin(),
            std::ranges::find_if(slices->items, [](const TimeSlice& slice) { return !slice.start; })};
  const bool shows_slices = bars.size() >= 2 && bars.size() <= most_bars;
  const std::vector<TimeSlice> stretches =
      shows_slices || !composition.series ? std::vector<TimeSlice>() : stretches_of(*composition.series);
  if (!shows_slices) bars = stretches;

  Html body;
  if (bars.size() >= 2 && composition.area > 0) {
    Html charts;
    for (const std::string& name : names_to_follow(composition, composition.limits.empty() ? 2 : 6))
      charts += chart(composition, name, bars);
    body += html("<div class=\"figures\">\n{}</div>\n", charts);
    const std::string bar_is =
        shows_slices ? "A bar has the colour of its verdict, and a thin line for its 95% interval."
        : bars.size() == composition.counted_photos() ? "Each bar is one photo."
                                                      : "Each bar is a run of photos, in their order.";
    body += note(bar_is + (composition.flagged.empty() ? "" : " Yellow stripes mark flagged photos."));
  }
  if (slices != nullptr) body += table(composition, *slices);
  return body.markup.empty() ? Html() : html("<h2>Timeline</h2>\n{}", body);
}

}  // namespace velours::report
