// A composition in words, shared by the command, the files and the report.
#include "velours/composition.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/names.hpp"
#include "core/text.hpp"
#include "velours/error.hpp"

namespace velours {
namespace {

/// A limit as the user wrote it, without the noise that multiplying adds.
std::string exact_percent(double fraction) { return fmt::format("{:.10g}%", 100 * fraction); }

}  // namespace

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

std::string to_string(const Limit& limit) {
  if (limit.min && limit.max) return exact_percent(*limit.min) + " to " + exact_percent(*limit.max);
  if (limit.min) return "at least " + exact_percent(*limit.min);
  return "at most " + exact_percent(limit.max.value_or(1));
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

std::vector<std::string> Composition::remarks() const {
  std::vector<std::string> sentences;
  for (const Limit& broken : limits) {
    if (broken.verdict != Verdict::fail) continue;
    sentences.push_back(fmt::format("{} covers {} of the area; it should be {}.", broken.name,
                                    percent(share(broken.name).area_share, &broken), to_string(broken)));
  }
  if (!lot.failed.empty()) {
    sentences.push_back(fmt::format("{} of {} failed, so the figures cover only part of the lot.", lot.failed.size(),
                                    counted(lot.done + lot.failed.size(), "photo")));
  }
  if (area == 0) {
    sentences.emplace_back("No material was found.");
  } else if (empty_photos > 0) {
    sentences.push_back(fmt::format("No object was found in {}.", counted(empty_photos, "photo")));
  }
  if (!capped_photos.empty()) {
    sentences.push_back(fmt::format("The detector reached max_objects, and left objects out, in {}: {}.",
                                    counted(capped_photos.size(), "photo"), listed(capped_photos)));
  }
  if (assumed_area > 0) {
    sentences.push_back(fmt::format("{} of the area is assumed to be {}, because no object covers it.",
                                    percent(static_cast<double>(assumed_area) / static_cast<double>(area)), rest));
  }
  return sentences;
}

}  // namespace velours
