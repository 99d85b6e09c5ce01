#include "quality/statistics/belt_seen.hpp"

#include <ranges>
#include <utility>

#include "quality/statistics/time_seen.hpp"

namespace velours {
namespace {

using belt::Overlap;
using Photos = std::vector<Sample*>;

double in_seconds(std::chrono::milliseconds time) { return std::chrono::duration<double>(time).count(); }

/// NaN if it is unknown. Only the time within `hours` counts, if there are any.
double seconds_between(const Sample& earlier, const Sample& later, std::span<const TimeSpan> hours = {}) {
  const auto start = belt::clock_of(earlier.name, earlier.time);
  const auto end = belt::clock_of(later.name, later.time);
  if (!start || !end || *end < *start) return NAN;
  return in_seconds(later.time && !hours.empty() ? time_within({*start, *end}, hours) : *end - *start);
}

bool has_moved(const Sample* photo) { return photo->overlap == Overlap::found && photo->advance > 0; }

/// While it runs: a pause far longer than the usual one holds a stop.
std::optional<double> frames_per_second(const Photos& photos) {
  std::vector<std::pair<double, double>> steps;  // the seconds, and the advance
  for (std::size_t i = 1; i < photos.size(); ++i) {
    const double seconds = has_moved(photos[i]) ? seconds_between(*photos[i - 1], *photos[i]) : NAN;
    if (!std::isnan(seconds)) steps.emplace_back(seconds, photos[i]->advance);
  }
  if (steps.empty()) return std::nullopt;
  std::ranges::sort(steps);
  const double longest = 3 * std::max(steps[steps.size() / 2].first, 1.0);
  double time = 0;
  double frames = 0;
  for (const auto& [seconds, advance] : steps) {
    time += seconds <= longest ? seconds : 0;
    frames += seconds <= longest ? advance : 0;
  }
  return time > 0 ? std::optional(frames / time) : std::nullopt;
}

/// A photo that tells nothing of the belt's motion must not count as a whole new frame, or clean and featureless belt
/// would outweigh the rest. The belt is taken to have kept its speed.
void assume_advances(const Photos& photos, const SeriesCamera& camera, std::size_t moves) {
  double usual = 0;
  for (const Sample* photo : photos) usual += has_moved(photo) ? photo->advance / static_cast<double>(moves) : 0;
  for (std::size_t i = 1; i < photos.size(); ++i) {
    if (photos[i]->overlap != Overlap::unknown) continue;
    const double frames = camera.frames_per_second.value_or(NAN) * seconds_between(*photos[i - 1], *photos[i]);
    photos[i]->advance = static_cast<float>(std::min(std::isnan(frames) ? usual : frames, 1.0));
  }
}

/// An object counts with the photo that first shows it, and may be larger than the belt that came with that photo. The
/// next photos then give up as much of their `rest`; or, at the end, the earlier ones.
void settle_rest(const Photos& photos, std::size_t rest_index) {
  std::int64_t debt = 0;
  const auto assume = [&](Sample* photo, std::int64_t area) {
    const std::int64_t settled = std::max<std::int64_t>(area - debt, 0);
    debt += settled - area;
    std::ranges::find(photo->amounts, rest_index, &Amount::class_index)->area += settled - photo->assumed_area;
    photo->assumed_area = settled;
  };
  for (Sample* photo : photos) {
    const double shown_before = photo->overlap == Overlap::unknown ? 1 - photo->advance : 0;
    assume(photo, photo->assumed_area - std::llround(shown_before * static_cast<double>(photo->belt_area)));
  }
  for (Sample* photo : std::views::reverse(photos)) assume(photo, photo->assumed_area);
}

/// Adds up one camera's photos.
class BeltMeter {
 public:
  BeltMeter(const SeriesCamera& camera, std::span<const TimeSpan> hours)
      : speed_(camera.frames_per_second.value_or(NAN)), hours_(camera.is_dated ? hours : std::span<const TimeSpan>()) {}

  /// For a photo that sees nothing.
  void skip(const Sample& photo) {
    has_skipped_ |= photo.counts();
    if (latest_ == nullptr && first_blind_ == nullptr) first_blind_ = &photo;
    last_blind_ = &photo;
  }

  void add(const Sample& photo) {
    const bool has_skipped = std::exchange(has_skipped_, false);
    const Sample* before = std::exchange(latest_, &photo);
    last_blind_ = nullptr;
    sum_.seen += photo.advance;
    if (before != nullptr && photo.overlap == Overlap::found && !has_skipped) {
      sum_.seconds += seconds_between(*before, photo, hours_);
      return;
    }
    sum_.seconds += photo.advance / speed_;
    if (before == nullptr) {
      if (!hours_.empty()) {
        add_gap(in_seconds(time_within({hours_.front().start, *photo.time}, hours_)));
      } else if (first_blind_ != nullptr) {
        add_gap(seconds_between(*first_blind_, photo));
      }
      return;
    }
    const bool breaks_off = has_skipped || photo.overlap == Overlap::none;
    const double gap = speed_ * seconds_between(*before, photo, hours_) - photo.advance;
    // If the belt is not where it should be, the speed is in doubt too.
    sum_.unseen += std::isnan(gap) ? (breaks_off ? NAN : 0) : std::max(gap, breaks_off ? 1.0 : 0.0);
  }

  BeltSeen sum() && {
    if (latest_ != nullptr && !hours_.empty()) {
      add_gap(in_seconds(time_within({*latest_->time, hours_.back().end}, hours_)));
    } else if (latest_ != nullptr && last_blind_ != nullptr) {
      add_gap(seconds_between(*latest_, *last_blind_));
    }
    return sum_;
  }

 private:
  /// At either end. Without times it makes the sum NaN.
  void add_gap(double seconds) { sum_.unseen += std::max(speed_ * seconds - 1, 0.0); }

  double speed_;
  std::span<const TimeSpan> hours_;
  const Sample* latest_ = nullptr;
  const Sample* first_blind_ = nullptr;  // before any that saw
  const Sample* last_blind_ = nullptr;   // after all that saw
  bool has_skipped_ = false;
  BeltSeen sum_;
};

}  // namespace

void follow_belts(Series& series) {
  // The photos that have left were followed apart from the others.
  std::map<std::pair<std::uint32_t, bool>, Photos> groups;
  for (Sample& photo : series.samples) {
    if (photo.counts()) groups[{photo.camera, photo.departed}].push_back(&photo);
  }
  for (const auto& [key, photos] : groups) {
    SeriesCamera own;
    SeriesCamera& camera = key.second ? own : series.cameras[key.first];
    const std::size_t moves = std::ranges::count_if(photos, has_moved);
    const std::size_t breaks = std::ranges::count(photos | std::views::drop(1), Overlap::none, &Sample::overlap);
    camera.moves = moves;
    camera.is_followed = moves > breaks && moves >= std::min(SeriesCamera::enough_moves, photos.size() - 1);
    if (camera.is_followed) {
      camera.frames_per_second = frames_per_second(photos);
      assume_advances(photos, camera, moves);
    }
    if (!series.rules.rest.empty()) settle_rest(photos, index_of(series.rules.classes, series.rules.rest));
  }
}

std::optional<double> BeltSeen::part() const {
  return std::isnan(unseen) || seen == 0 ? std::nullopt : std::optional(seen / (seen + unseen));
}

double BeltSeen::variance_factor() const {
  // The lot may begin a frame before the first photo and end one after the last, so a few photos are still a sample.
  constexpr double ends = 2;
  return part() ? (unseen + ends) / (seen + unseen + ends) : 1;
}

std::map<std::uint32_t, BeltSeen> belt_seen(const Series& series, const Samples& photos,
                                            const std::function<bool(const Sample&)>& takes,
                                            std::span<const TimeSpan> hours) {
  std::map<std::uint32_t, BeltMeter> meters;
  for (const Sample* photo : photos) {
    if (photo->is_copy || (photo->repeats && !photo->is_frozen) || !series.cameras[photo->camera].is_followed) continue;
    BeltMeter& meter = meters.try_emplace(photo->camera, series.cameras[photo->camera], hours).first->second;
    const bool is_blind = series.is_doubtful(*photo) || (photo->is_frozen && photo->overlap != Overlap::found);
    if (photo->counts() && takes(*photo) && !is_blind) {
      meter.add(*photo);
    } else if (!photo->departed) {
      meter.skip(*photo);
    }
  }
  std::map<std::uint32_t, BeltSeen> cameras;
  for (auto& [camera, meter] : meters) cameras[camera] = std::move(meter).sum();
  return cameras;
}

}  // namespace velours
