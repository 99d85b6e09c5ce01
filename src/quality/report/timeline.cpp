#include <fmt/ranges.h>

#include "base/text.hpp"
#include "quality/report/sections.hpp"
#include "quality/statistics/series.hpp"

namespace velours::report {
namespace {

using Kind = TimeSlice::Kind;

constexpr std::size_t most_bars = 120;

/// Runs of photos in their order, for a lot whose slices are missing, too few or too many to draw.
std::vector<TimeSlice> stretches_of(const Series& series, const Captions& captions) {
  Samples photos = series.all();
  std::erase_if(photos, [](const Sample* photo) { return !photo->counts() || photo->departed; });
  // A bar of less than a frame of belt would only show where single objects came into view.
  double frames = 0;
  for (const Sample* photo : photos) frames += photo->advance;
  const std::size_t count = std::min({photos.size(), static_cast<std::size_t>(std::ceil(frames)), most_bars / 2});
  std::vector<TimeSlice> stretches;
  for (std::size_t i = 0; i < count; ++i) {
    const Samples some(photos.data() + i * photos.size() / count, photos.data() + (i + 1) * photos.size() / count);
    stretches.push_back(
        {.name = captions.of(some.front()->name, some.front()->time), .composition = compose(series, some, {})});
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

Fields bar(const TimeSlice& slice, const std::string& name, const Axis& axis) {
  const Reading reading(slice.composition, name);
  if (!reading.figure) return {{"name", slice.name}, {"is_gap", true}};
  // A few photos can hardly be judged, so a mere run of them gets no verdict.
  const bool is_judged = slice.start.has_value();
  Fields interval;
  if (is_judged)
    interval = {{"bottom", axis.place(reading.interval->low)}, {"top", 100 - axis.place(reading.interval->high)}};
  return {{"name", slice.name},
          {"is_gap", false},
          {"verdict", to_string(is_judged ? reading.verdict : Verdict::none)},
          {"is_flagged", !slice.composition.flagged.empty()},
          {"figure", percent(reading.figure, reading.limit)},
          {"height", axis.place(*reading.figure)},
          {"interval", interval}};
}

Fields chart(const Composition& lot, const std::string& name, std::span<const TimeSlice> slices) {
  const Limit* limit = lot.limit(name);
  std::vector<double> figures;
  for (const TimeSlice& slice : slices) {
    if (const auto figure = Reading(slice.composition, name).figure) figures.push_back(*figure);
  }
  const Axis axis = Axis::around(figures, limit);
  Fields bounds = Fields::array();
  if (limit != nullptr && limit->min) bounds.push_back(axis.place(*limit->min));
  if (limit != nullptr && limit->max) bounds.push_back(axis.place(*limit->max));
  const auto label = [](double share) { return fmt::format("{:.3g}%", 100 * share); };
  return {{"name", name},
          {"limit", limit != nullptr ? Fields(to_string(*limit)) : Fields()},
          {"top", label(axis.high)},
          {"bottom", label(axis.low)},
          {"bars", each_of(slices, [&](const TimeSlice& slice) { return bar(slice, name, axis); })},
          {"bounds", bounds},
          {"first", slices.front().name},
          {"last", slices.back().name}};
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

Fields table(const Composition& lot, const TimeSlices& slices) {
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

  const auto column = [&](const std::string& name) -> Fields {
    const Limit* limit = lot.limit(name);
    return {{"name", name}, {"basis", to_string(limit != nullptr ? limit->basis() : Basis::area)}};
  };
  const auto row = [&](const TimeSlice* slice) -> Fields {
    const auto cell = [&](const std::string& name) -> Fields {
      const Reading reading(slice->composition, name);
      return {{"figure", percent(reading.figure, reading.limit)}, {"fails", reading.verdict == Verdict::fail}};
    };
    return {{"kind", to_string(slice->kind)},
            {"name", slice->name},
            {"details", details_of(*slice)},
            {"verdict", to_string(slice->kind == Kind::gap ? Verdict::none : slice->composition.verdict)},
            {"cells", each_of(names, cell)},
            {"photos", slice->composition.lot.done}};
  };
  return {{"are_lots", slices.are_lots}, {"columns", each_of(names, column)},
          {"rows", each_of(shown, row)}, {"slice_count", slices.items.size()},
          {"zone", slices.zone},         {"remarks", slices.remarks}};
}

}  // namespace

Fields timeline_section(const Contents& contents) {
  const Composition& composition = contents.composition;
  const TimeSlices* slices = contents.slices;
  std::span<const TimeSlice> bars;
  if (slices != nullptr)
    bars = {slices->items.begin(),
            std::ranges::find_if(slices->items, [](const TimeSlice& slice) { return !slice.start; })};
  const bool shows_slices = bars.size() >= 2 && bars.size() <= most_bars;
  const std::vector<TimeSlice> stretches = shows_slices || !composition.series
                                               ? std::vector<TimeSlice>()
                                               : stretches_of(*composition.series, contents.captions);
  if (!shows_slices) bars = stretches;

  const bool has_charts = bars.size() >= 2 && composition.area > 0;
  const Names charted = has_charts ? names_to_follow(composition, composition.limits.empty() ? 2 : 6) : Names();
  const bool shows_photos = bars.size() == composition.counted_photos();
  return {{"has_charts", has_charts},
          {"charts", each_of(charted, [&](const std::string& name) { return chart(composition, name, bars); })},
          {"bars_are", shows_slices ? "slices" : (shows_photos ? "photos" : "runs")},
          {"has_flagged", !composition.flagged.empty()},
          {"table", slices != nullptr ? table(composition, *slices) : Fields()}};
}

}  // namespace velours::report
