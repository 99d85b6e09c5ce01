// A composition in words, shared by the command, the files and the report.
#include "velours/composition.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/names.hpp"
#include "base/text.hpp"
#include "quality/statistics/error_words.hpp"
#include "velours/error.hpp"

namespace velours {
namespace {

/// A limit as the user wrote it, without the noise that multiplying adds.
std::string exact_percent(double fraction) { return fmt::format("{:.10g}%", 100 * fraction); }

std::string bounds_text(const Limit& limit) {
  if (limit.min && limit.max) return exact_percent(*limit.min) + " to " + exact_percent(*limit.max);
  if (limit.min) return "at least " + exact_percent(*limit.min);
  return "at most " + exact_percent(limit.max.value_or(1));
}

std::string outlook_of(const Limit& limit, ModelCheck check) {
  if (limit.photos_to_settle)
    return fmt::format("About {} might settle it.", counted(*limit.photos_to_settle, "more photo"));
  if (check == ModelCheck::unchecked) return "More photos like these would hardly settle it.";
  if (!limit.photos_to_audit) return "An audit would hardly settle it.";
  return fmt::format("An audit of about {} might settle it.",
                     counted(*limit.photos_to_audit, check == ModelCheck::audited ? "more photo" : "photo"));
}

/// Empty if the limit holds, or if another remark says why it could not be judged.
std::string remark_on(const Limit& limit, const Share& share, ModelCheck check) {
  const std::optional<Interval> interval = limit.interval_of(share);
  if (!interval) return {};
  const std::string finding =
      fmt::format("{} is {} of the {} ({})", limit.name, percent(limit.figure_of(share), &limit),
                  whole_of(limit.basis()), to_string(interval, &limit));
  if (limit.hinges_on_flagged) {
    return limit.share_without_flagged ? fmt::format(
                                             "{}; it should be {}. The photos that are not flagged give {}, and alone "
                                             "they lead to another verdict.",
                                             finding, bounds_text(limit), percent(limit.share_without_flagged, &limit))
                                       : fmt::format("{}, but that rests on flagged photos alone.", finding);
  }
  if (limit.verdict == Verdict::fail) return fmt::format("{}; it should be {}.", finding, bounds_text(limit));
  if (interval->low >= limit.min.value_or(0) && interval->high <= limit.max.value_or(1)) return {};
  return fmt::format("{}, which does not tell whether it is {}. {}", finding, bounds_text(limit),
                     outlook_of(limit, check));
}

std::string remark_on(const std::vector<StillStretch>& stills, std::size_t repeats) {
  const std::string when = stills.size() == 1 ? fmt::format("from {} to {}", stills.front().first, stills.front().last)
                                              : counted(stills.size(), "time");
  return fmt::format("The belt seems to have stood still {}, so {} left out.", when,
                     repeats == 1 ? "1 repeated photo was" : fmt::format("{} repeated photos were", repeats));
}

std::string remark_on_overlaps(const Composition& lot) {
  std::string finding = fmt::format("{} of {} overlap earlier ones, and what they share counts once.",
                                    lot.overlapping_photos, counted(lot.counted_photos(), "photo"));
  const std::optional<double> seen = lot.belt_seen();
  if (!seen) return finding;
  return fmt::format(
      "{} They show {} of the belt that passed. The intervals narrow with that, but the model's errors remain.",
      finding, percent(seen));
}

std::string remark_on(Doubt doubt, const Composition& lot) {
  switch (doubt) {
    case Doubt::unseen:
      return fmt::format(
          "{} saw the belt for only {} of the time. For the rest it was silent, blank or flagged, or its picture stood "
          "still.",
          lot.cameras.size() == 1 ? "The camera" : "The camera " + in_quotes(lot.least_seeing_camera()->name),
          percent(lot.least_seeing_camera()->seen));
    case Doubt::assumed:
      return "Hardly anything was found, which a model that cannot see in these pictures would also give. Check some "
             "photos by eye, then name such a day's JSON file as good_day.";
    case Doubt::capped:
      return "The objects that were left out of capped photos could break a limit. Raise max_objects.";
    case Doubt::departed:
      return "With the photos that have left, the lot would not pass. Put them back; or, if they are another lot's, "
             "use a new job folder.";
    case Doubt::rates:
      return "Some cameras take more photos than others, and so weigh more. If they all weighed alike, a limit would "
             "break. Give them one rate, or each a job of its own.";
    case Doubt::overlap:
      return "Only some of the photos were found to overlap, and those weigh less. If the others overlap too, a limit "
             "may be broken. Take photos more often, or more sharply.";
    case Doubt::accuracy:
      return "What is known of the model's errors is incomplete, or does not fit this pipeline.";
    case Doubt::order:
      break;
  }
  return "The verdict depends on the order of the photos, which neither their times nor their names tell. Supply "
         "times, in EXIF or by a time_split's name_pattern, or number the files in order.";
}

}  // namespace

std::vector<Share> largest_first(std::vector<Share> shares) {
  std::ranges::stable_sort(shares, std::greater(), &Share::area_share);
  return shares;
}

std::string_view to_string(Verdict verdict) {
  switch (verdict) {
    case Verdict::pass:
      return "pass";
    case Verdict::fail:
      return "fail";
    case Verdict::inconclusive:
      return "inconclusive";
    case Verdict::none:
      break;
  }
  return "none";
}

std::string_view to_string(Doubt doubt) {
  constexpr std::array names{"unseen", "assumed", "capped", "departed", "order", "rates", "overlap", "accuracy"};
  return names.at(static_cast<std::size_t>(doubt));
}

std::string_view to_string(Basis basis) {
  return std::array{"area", "mass", "count"}.at(static_cast<std::size_t>(basis));
}

std::string_view whole_of(Basis basis) {
  return std::array{"area", "estimated mass", "objects"}.at(static_cast<std::size_t>(basis));
}

std::string to_string(const Limit& limit) {
  return limit.basis() == Basis::area ? bounds_text(limit)
                                      : fmt::format("{} by {}", bounds_text(limit), to_string(limit.basis()));
}

std::string to_string(std::optional<Interval> interval, const Limit* limit) {
  return interval ? percent(interval->low, limit) + " to " + percent(interval->high, limit) : percent(std::nullopt);
}

std::optional<double> Limit::figure_of(const Share& share) const {
  return by_mass ? share.estimated_mass_share : by_count ? share.count_share : share.area_share;
}

std::optional<Interval> Limit::interval_of(const Share& share) const {
  return by_mass ? share.mass_interval : by_count ? share.count_interval : share.area_interval;
}

std::string FlaggedStretch::reasons() const {
  std::string text;
  for (const auto& [measure, value, usual, from_good_day] : departures) {
    if (!text.empty()) text += "; ";
    text += measure == "blank" ? "the picture is blank"
                               : fmt::format("{} {:.3g}, {} {:.3g}", measure, value,
                                             from_good_day ? "on the good day" : "usually", usual);
  }
  return text;
}

std::string percent(std::optional<double> share, const Limit* limit) {
  if (!share) return "–";
  const std::array landmarks{0.0, 1.0, limit != nullptr ? limit->min.value_or(0) : 0,
                             limit != nullptr ? limit->max.value_or(1) : 1};
  constexpr int most_decimals = 10;
  for (int decimals = 2;; ++decimals) {
    const auto rounded = [&](double fraction) { return fmt::format("{:.{}f}%", 100 * fraction, decimals); };
    const auto misleads = [&](double landmark) { return landmark != *share && rounded(landmark) == rounded(*share); };
    if (decimals == most_decimals || std::ranges::none_of(landmarks, misleads)) return rounded(*share);
  }
}

const Share& Composition::share(std::string_view name) const {
  Names known;
  for (const auto* shares : {&classes, &groups}) {
    for (const Share& candidate : *shares) {
      if (candidate.name == name) return candidate;
      known.push_back(candidate.name);
    }
  }
  throw Error(unknown("class or group", name, known));
}

const Limit* Composition::limit(std::string_view name) const {
  const auto found = std::ranges::find(limits, name, &Limit::name);
  return found == limits.end() ? nullptr : &*found;
}

std::size_t Composition::counted_photos() const { return lot.done - copies - repeated_photos(); }

std::size_t Composition::repeated_photos() const {
  std::size_t photos = 0;
  for (const StillStretch& still : stills) photos += still.repeats;
  return photos;
}

const Camera* Composition::least_seeing_camera() const {
  return cameras.empty() ? nullptr : &*std::ranges::min_element(cameras, {}, &Camera::seen);
}

std::optional<double> Composition::belt_seen() const {
  // An absent value is the least.
  return cameras.empty() ? std::nullopt : std::ranges::min_element(cameras, {}, &Camera::belt_seen)->belt_seen;
}

bool Composition::has(Doubt doubt) const { return std::ranges::count(doubts, doubt) > 0; }

std::size_t Composition::flagged_photos() const {
  std::size_t photos = 0;
  for (const FlaggedStretch& stretch : flagged) photos += stretch.photos;
  return photos;
}

std::vector<std::string> Composition::remarks() const {
  std::vector<std::string> sentences;
  for (const Limit& set : limits) {
    if (std::string remark = remark_on(set, share(set.name), model_errors.check); !remark.empty())
      sentences.push_back(std::move(remark));
  }
  for (const Doubt doubt : doubts) sentences.push_back(remark_on(doubt, *this));
  std::ranges::move(remarks_on_errors(*this), std::back_inserter(sentences));
  if (!flagged.empty()) {
    const FlaggedStretch& longest = *std::ranges::max_element(flagged, {}, &FlaggedStretch::photos);
    sentences.push_back(
        fmt::format("Check the camera and the belt: {} flagged, {}from {} to {} ({}).",
                    flagged_photos() == 1 ? "1 photo is" : fmt::format("{} photos are", flagged_photos()),
                    flagged.size() > 1 ? "most " : "", longest.first, longest.last, longest.reasons()));
  }
  if (!stills.empty()) sentences.push_back(remark_on(stills, repeated_photos()));
  const auto add_count = [&](std::size_t photos, std::string_view what) {
    if (photos > 0) sentences.push_back(fmt::format("{}: {}.", what, counted(photos, "photo")));
  };
  add_count(copies, "Left out as copies of others");
  add_count(departed_photos, "Done earlier, but no longer in the folders and so not counted");
  add_count(wrong_clock_photos, "A camera's clock is wrong, and should be set. Dated by their arrival instead");
  if (!lot.failed.empty()) {
    sentences.push_back(fmt::format("{} of {} failed, so the figures cover only part of the lot.", lot.failed.size(),
                                    counted(lot.done + lot.failed.size(), "photo")));
  }
  if (area == 0) {
    if (stills.empty() || counted_photos() > 0) sentences.emplace_back("No material was found.");
  } else if (empty_photos > 0) {
    sentences.push_back(fmt::format("No object was found in {}.", counted(empty_photos, "photo")));
  }
  if (!capped_photos.empty()) {
    sentences.push_back(fmt::format("The detector reached max_objects, and left objects out, in {}: {}.",
                                    counted(capped_photos.size(), "photo"), listed(capped_photos)));
  }
  if (overlapping_photos > 0) sentences.push_back(remark_on_overlaps(*this));
  if (lacks_belt_direction) {
    sentences.emplace_back(
        "The belt was not seen to move, so belt_width gives no square metres. Set field_of_view instead.");
  }
  if (assumed_area > 0) {
    const Share& all = share(rest);
    const double assumed = all.model_area_share.value_or(all.area_share.value_or(0)) *
                           static_cast<double>(assumed_area) / static_cast<double>(all.area);
    sentences.push_back(
        fmt::format("{} of the area is assumed to be {}, because no object covers it.", percent(assumed), rest));
  }
  return sentences;
}

}  // namespace velours
