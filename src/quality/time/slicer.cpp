#include "quality/time/slicer.hpp"

#include <absl/time/clock.h>
#include <fmt/format.h>

#include <map>
#include <utility>

#include "base/name_order.hpp"
#include "base/text.hpp"
#include "quality/statistics/series.hpp"
#include "quality/time/zone.hpp"
#include "velours/error.hpp"

namespace velours::timing {
namespace {

using Kind = TimeSlice::Kind;

class Slicer {
 public:
  Slicer(const Series& series, const Calendar& calendar) : series_(series), calendar_(calendar) {}

  struct Bin {
    Period period;
    Samples photos = {};
    Samples departed = {};
    std::vector<absl::Time> times = {};
    std::vector<FailedPhoto> failed = {};
  };

  Bin& bin_for(std::optional<absl::Time> moment) {
    if (!moment) return undated;
    first_ = std::min(first_, *moment);
    last_ = std::max(last_, *moment);
    const std::optional<Period> period = calendar_.at_or_after(*moment);
    if (!period || period->start > *moment) return unassigned;
    return periods_.try_emplace(period->start, Bin{*period}).first->second;
  }

  /// A photo that has left adds no slice of its own.
  void add_departed(const Sample& photo) {
    Bin* bin = &undated;
    if (photo.time) {
      const std::optional<Period> period = calendar_.at_or_after(to_moment(*photo.time));
      const bool is_assigned = period && period->start <= to_moment(*photo.time);
      bin = !is_assigned ? &unassigned : periods_.contains(period->start) ? &periods_.at(period->start) : nullptr;
    }
    if (bin != nullptr && !bin->photos.empty()) bin->departed.push_back(&photo);
  }

  void fail_everywhere(const FailedPhoto& photo) {
    for (auto& [start, bin] : periods_) bin.failed.push_back(photo);
    for (Bin* bin : {&unassigned, &undated}) {
      if (!bin->photos.empty()) bin->failed.push_back(photo);
    }
  }

  /// So that a lot that was never photographed shows. Those of other days belong to other jobs.
  void add_lots_of_the_same_days() {
    if (first_ > last_) return;
    const absl::TimeZone zone = calendar_.zone();
    const absl::Time end = absl::FromCivil(absl::ToCivilDay(last_, zone) + 1, zone);
    for (auto lot = calendar_.at_or_after(absl::FromCivil(absl::ToCivilDay(first_, zone), zone));
         lot && lot->start < end; lot = calendar_.at_or_after(lot->end)) {
      periods_.try_emplace(lot->start, Bin{*lot});
    }
  }

  [[nodiscard]] std::string days() const {
    if (first_ > last_) return {};
    const auto day = [&](absl::Time moment) {
      return absl::FormatCivilTime(absl::ToCivilDay(moment, calendar_.zone()));
    };
    return day(first_) == day(last_) ? day(first_) : day(first_) + " to " + day(last_);
  }

  std::vector<TimeSlice> slices() {
    std::vector<TimeSlice> items;
    const Period* previous = nullptr;
    for (auto& [start, bin] : periods_) {
      if (previous != nullptr) {
        if (const Period next = calendar_.at_or_after(previous->end).value(); next.start < start) {
          Bin gap{{"no photos", next.start, start}};
          items.push_back(slice_of(Kind::gap, gap));
        }
      }
      items.push_back(slice_of(Kind::period, bin));
      previous = &bin.period;
    }
    for (auto [kind, bin] : {std::pair(Kind::unassigned, &unassigned), std::pair(Kind::undated, &undated)}) {
      if (!bin->photos.empty() || !bin->failed.empty()) items.push_back(slice_of(kind, *bin));
    }
    return items;
  }

  Bin unassigned{{"unassigned", {}, {}}};
  Bin undated{{"undated", {}, {}}};

 private:
  TimeSlice slice_of(Kind kind, Bin& bin) const {
    if (bin.period.end == absl::InfiniteFuture())
      bin.period.end = std::max({absl::Now(), last_, bin.period.start}) + absl::Milliseconds(1);
    const bool has_edges = kind == Kind::period || kind == Kind::gap;
    Samples photos;
    std::ranges::merge(bin.photos, bin.departed, std::back_inserter(photos), {}, &Sample::time, &Sample::time);
    Lot lot{.failed = bin.failed};
    if (has_edges) lot.working_hours = {{to_time(bin.period.start), to_time(bin.period.end)}};
    TimeSlice slice{
        .kind = kind, .name = bin.period.name, .composition = compose(series_, std::move(photos), std::move(lot))};
    if (!has_edges) return slice;
    if (bin.period.fields) slice.fields = *bin.period.fields;
    slice.is_cut_by_the_job = !calendar_.has_working_hours() && (bin.period.start <= first_ || bin.period.end > last_);
    const auto edge = [&](absl::Time moment) {
      return TimeSlice::Edge{to_time(moment), absl::FormatTime(absl::RFC3339_sec, moment, calendar_.zone())};
    };
    slice.start = edge(bin.period.start);
    slice.end = edge(bin.period.end);
    bin.times.push_back(bin.period.end);
    std::ranges::sort(bin.times);
    for (absl::Time before = bin.period.start; const absl::Time moment : bin.times) {
      slice.longest_pause_seconds =
          std::max(slice.longest_pause_seconds, absl::ToDoubleSeconds(moment - std::exchange(before, moment)));
    }
    return slice;
  }

  const Series& series_;
  const Calendar& calendar_;
  std::map<absl::Time, Bin> periods_;
  absl::Time first_ = absl::InfiniteFuture();
  absl::Time last_ = absl::InfinitePast();
};

}  // namespace

TimeSlices slice(const Composition& whole, const Calendar& calendar, Dater dater) {
  if (!whole.series) throw Error("its input does not come from a composition step");
  Slicer slicer(*whole.series, calendar);
  std::vector<std::pair<const Sample*, Slicer::Bin*>> by_arrival(whole.lot.done);
  std::map<TimeDoubt, std::size_t> doubts;
  for (const Sample& photo : whole.series->samples) {
    if (photo.departed) continue;
    const auto moment = photo.time ? std::optional(to_moment(*photo.time)) : std::nullopt;
    Slicer::Bin& bin = slicer.bin_for(moment);
    by_arrival.at(photo.arrival) = {&photo, &bin};
    bin.photos.push_back(&photo);
    if (moment) bin.times.push_back(*moment);
    ++doubts[photo.time_doubt];
  }
  for (const Sample& photo : whole.series->samples) {
    if (photo.departed) slicer.add_departed(photo);
  }
  for (std::size_t i = 0; i < whole.lot.failed.size(); ++i) {
    const FailedPhoto& failed = whole.lot.failed[i];
    PhotoInfo info{failed.name};
    dater.locate(info, {});
    if (info.time || by_arrival.empty()) {
      slicer.bin_for(info.time ? std::optional(to_moment(*info.time)) : std::nullopt).failed.push_back(failed);
      continue;
    }
    // Its EXIF is unknown, so it may belong with either neighbour; or anywhere, if its name is no part of their
    // sequence.
    const std::size_t after = whole.lot.done_before_failure.at(i);
    const auto [earlier_photo, earlier] = by_arrival[after == 0 ? 0 : after - 1];
    const auto [later_photo, later] = by_arrival[std::min(after, by_arrival.size() - 1)];
    if (!are_numbered(earlier_photo->name, failed.name) && !are_numbered(failed.name, later_photo->name)) {
      slicer.fail_everywhere(failed);
      continue;
    }
    earlier->failed.push_back(failed);
    if (later != earlier) later->failed.push_back(failed);
  }
  if (calendar.has_lots() && whole.lot.period_name().empty()) slicer.add_lots_of_the_same_days();

  TimeSlices result{name_of(calendar.zone()), calendar.has_lots(), slicer.slices()};
  result.days = slicer.days();
  result.are_shifts = calendar.has_shifts();
  for (const Sample* photo : slicer.undated.photos) result.undated_photos.push_back(photo->name);
  const auto remark = [&](std::size_t photos, const std::string& fact) {
    if (photos > 0) result.remarks.push_back(fmt::format("{} {}.", counted(photos, "photo"), fact));
  };
  remark(result.undated_photos.size(),
         fmt::format("had no time in EXIF{}: {}",
                     dater.has_patterns() ? " or in the name" : ", and no name_pattern is set",
                     listed(result.undated_photos)));
  remark(slicer.unassigned.photos.size(), calendar.has_lots() ? "fell outside every lot" : "fell outside every shift");
  remark(doubts[TimeDoubt::repeated_hour],
         "fell in the hour that the clocks showed twice, and went by the order of the names");
  remark(doubts[TimeDoubt::skipped_hour],
         "had a time that the clocks skipped, so the camera's clock may still be on winter time");
  return result;
}

}  // namespace velours::timing
