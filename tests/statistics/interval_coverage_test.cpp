// Samples are drawn from labelled belts, whose true shares are known. docs/measurements.md has the figures.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "quality/statistics/interval.hpp"
#include "statistics/interval_score.hpp"
#include "statistics/labelled_belts.hpp"

namespace velours::test {
namespace {

constexpr std::array grammage{3.0, 1.0, 8.0, 0.2, 1.0};

using Photos = std::vector<Observation>;

/// The frames as one share sees them.
struct Lot {
  Photos photos;
  std::vector<double> found_if_part;  ///< What each frame's objects would come to if all were of the share's material.
};

/// Frames of one video, which nothing was tuned on. Names are like 007.jpg.
Frames read_hdpe_belt() {
  std::map<int, Frame> by_number;
  for (const char* file : {"belt-hdpe/train.json", "belt-hdpe/test.json"}) {
    const auto labels = nlohmann::json::parse(contents(*real_data(file)));
    std::map<int, int> numbers;
    for (const auto& image : labels["images"]) {
      const int number = numbers[image["id"]] = std::stoi(image["file_name"].get<std::string>());
      by_number[number].position = number;
    }
    for (const auto& object : labels["annotations"]) {
      by_number[numbers[object["image_id"]]].objects.emplace_back(
          object["category_id"] == 1 ? rigid_plastic : soft_plastic, object["area"].get<double>() / (1920 * 1080));
    }
  }
  Frames frames;
  for (const auto& [number, frame] : by_number) frames.push_back(frame);
  return frames;
}

Observation observe(const Frame& frame, int wanted, bool by_mass, bool with_rest) {
  Observation seen{.camera = frame.camera, .position = frame.position};
  double uncovered = 1;
  for (const auto& [material, area] : frame.objects) {
    const double amount = by_mass ? grammage[material] * area : area;
    uncovered -= area;
    seen.found += amount;
    seen.whole_squares += amount * amount;
    if (material != wanted) continue;
    seen.part += amount;
    seen.part_squares += amount * amount;
  }
  const double rest = with_rest ? std::max(uncovered, 0.0) : 0;
  seen.whole = seen.found + rest;
  if (wanted == paper) seen.part = rest;
  return seen;
}

/// The frames as each of 18 shares sees them: every material, by area and by mass, without paper as the rest and with
/// it.
std::vector<Lot> shares_of(const Frames& frames) {
  std::vector<Lot> shares;
  for (const bool with_rest : {false, true}) {
    for (const bool by_mass : {false, true}) {
      for (int material = 0; material <= (with_rest ? paper : soft_plastic); ++material) {
        Lot& lot = shares.emplace_back();
        for (const Frame& frame : frames) {
          lot.photos.push_back(observe(frame, material, by_mass, with_rest));
          lot.found_if_part.push_back((by_mass ? grammage[material] : 1) *
                                      observe(frame, material, false, false).found);
        }
      }
    }
  }
  return shares;
}

IntervalScore score_of(const Lot& lot, const std::vector<Picks>& samples) {
  const double truth = Estimate::of(lot.photos).share;
  IntervalScore score;
  for (const Picks& picks : samples) {
    Photos photos(picks.size());
    double whole = 0;
    double found = 0;
    double found_if_part = 0;
    for (std::size_t i = 0; i < picks.size(); ++i) {
      photos[i] = lot.photos[picks[i]];
      whole += photos[i].whole;
      found += photos[i].found;
      found_if_part += lot.found_if_part[picks[i]];
    }
    if (whole == 0) continue;
    const Estimate estimate = Estimate::of(photos, found_if_part > found ? found_if_part / found : 1);
    score.add(estimate.share, estimate.interval(), truth);
  }
  return score;
}

void check_lot(std::string_view name, const Frames& frames, bool is_whole = false) {
  const std::vector<Lot> shares = shares_of(frames);
  for (const bool evenly : {false, true}) {
    for (const std::size_t photos : {5, 20, 50, 100, 200, 300}) {
      if (3 * photos > 2 * frames.size()) continue;
      const std::vector<Picks> samples = draw_samples(frames.size(), photos, evenly, evenly ? 200 : 1000);
      double coverage = 1;
      std::vector<double> ratios;
      for (const Lot& lot : shares) {
        const IntervalScore score = score_of(lot, samples);
        coverage = std::min(coverage, score.coverage());
        ratios.push_back(score.width_ratio());
      }
      const double median = quantile(ratios, 0.5);
      const double worst = quantile(ratios, 1);
      const auto too_wide = std::ranges::count_if(ratios, [](double ratio) { return ratio > 1.5; });
      const std::string row =
          fmt::format("{}, {} {}: coverage {:.1f}%, width ratio {:.2f} (worst {:.2f}); {} of {} shares miss 1.5", name,
                      photos, evenly ? "evenly" : "at random", 100 * coverage, median, worst, too_wide, ratios.size());
      MESSAGE(row);
      CHECK_MESSAGE(coverage >= 0.93, row);
      if (photos < 100) continue;
      // The target is 1.5 for every share. Random samples of a whole belt meet it, but for up to four shares.
      if (!evenly && is_whole) CHECK_MESSAGE(too_wide <= 4, row);
      // Those of its parts miss it more often, and even samples nearly always. These bounds keep that from growing.
      CHECK_MESSAGE(median <= (evenly ? 5.2 : 1.6), row);
      CHECK_MESSAGE(worst <= (evenly ? 9.4 : 2.8), row);
    }
  }
}

/// Such photos count as drawn at random, however they were.
void check_without_times(std::string_view name, Frames frames) {
  for (Frame& frame : frames) frame.position = NAN;
  const std::vector<Lot> shares = shares_of(frames);
  for (const bool evenly : {false, true}) {
    for (const std::size_t photos : {5, 20, 100, 300}) {
      const std::vector<Picks> samples = draw_samples(frames.size(), photos, evenly, evenly ? 200 : 1000);
      double coverage = 1;
      for (const Lot& lot : shares) coverage = std::min(coverage, score_of(lot, samples).coverage());
      const std::string row = fmt::format("{} without times, {} {}: coverage {:.1f}%", name, photos,
                                          evenly ? "evenly" : "at random", 100 * coverage);
      MESSAGE(row);
      CHECK_MESSAGE(coverage >= 0.93, row);
    }
  }
}

/// Every 2nd to every 60th frame, from each start. Gives the coverages below 93%.
std::vector<double> misses_of_whole_steps(const Frames& frames) {
  const std::vector<Lot> shares = shares_of(frames);
  std::vector<double> misses;
  for (std::size_t step = 2; step <= 60; ++step) {
    std::vector<Picks> samples(step);
    for (std::size_t i = 0; i < frames.size(); ++i) samples[i % step].push_back(i);
    for (const Lot& lot : shares) {
      const double coverage = score_of(lot, samples).coverage();
      if (coverage >= 0.93) continue;
      MESSAGE(fmt::format("one frame in {}: a share misses 93%, with {:.1f}%", step, 100 * coverage));
      misses.push_back(coverage);
    }
  }
  return misses;
}

/// The videos up to `last_tuned` are those on which the method was designed.
void check_belt(const std::string& name, const Frames& frames, int last_tuned) {
  Frames tuning;
  Frames others;
  for (const Frame& frame : frames) (frame.video <= last_tuned ? tuning : others).push_back(frame);
  check_lot(name + ", tuning", tuning);
  check_lot(name + ", others", others);
  check_lot(name + ", whole", frames, true);
  check_without_times(name, frames);
}

TEST_CASE("intervals hold ZeroWaste's shares 93% of the time (needs VELOURS_DATA)" * doctest::skip(no_data)) {
  const Frames frames = read_zerowaste();
  REQUIRE(frames.size() == 1245);
  check_belt("ZeroWaste", frames, 5);
  CHECK(misses_of_whole_steps(frames).empty());
}

TEST_CASE("intervals hold the lab belt's shares 93% of the time (needs VELOURS_DATA)" * doctest::skip(no_data)) {
  const Frames frames = read_lab_belt();
  REQUIRE(frames.size() == 537);
  check_belt("lab belt", frames, 3);
  CHECK(misses_of_whole_steps(frames).empty());
}

// Evenly spaced photos of the lab belt nearly tile it. They look no different from those of a far longer belt of the
// same material, for which the narrow interval that suits the former would be wrong.
TEST_CASE("intervals hold for even photos of a long belt (needs VELOURS_DATA)" * doctest::skip(no_data)) {
  constexpr std::size_t photos = 100;
  constexpr int lots = 2000;
  const std::vector<Lot> shares = shares_of(read_lab_belt());
  std::mt19937 random(1);
  for (const Lot& lot : std::span(shares).first(4)) {
    const double truth = Estimate::of(lot.photos).share;
    const double narrow = 1.5 * score_of(lot, draw_samples(lot.photos.size(), photos, true, 200)).margin_in_hindsight();
    IntervalScore score;
    double false_passes = 0;
    for (int i = 0; i < lots; ++i) {
      Photos sample;
      for (std::size_t time = 0; time < photos; ++time)
        sample.emplace_back(lot.photos[random() % lot.photos.size()]).position = static_cast<double>(time);
      const Estimate estimate = Estimate::of(sample);
      score.add(estimate.share, estimate.interval(), truth);
      false_passes += estimate.share + narrow < truth ? 1.0 / lots : 0;
    }
    MESSAGE(fmt::format("a long belt: coverage {:.1f}%, width ratio {:.2f}; the narrow interval passes {:.0f}% falsely",
                        100 * score.coverage(), score.width_ratio(), 100 * false_passes));
    CHECK(score.coverage() >= 0.93);
    CHECK(score.width_ratio() <= 1.5);
  }
}

TEST_CASE("intervals hold the shares of a belt that they were not tuned on (needs VELOURS_DATA)" *
          doctest::skip(no_data)) {
  const Frames frames = read_hdpe_belt();
  REQUIRE(frames.size() == 129);
  check_lot("HDPE belt", frames);
}

}  // namespace
}  // namespace velours::test
