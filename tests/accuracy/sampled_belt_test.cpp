// Some of a belt's photos go through the tracker and the tally, and their intervals are held against the shares that
// all of its photos give. docs/measurements.md has the figures.
#include "accuracy/shots.hpp"
#include "statistics/interval_score.hpp"

namespace velours::test {
namespace {

constexpr std::size_t samples = 60;
constexpr std::size_t real_classes = 4;

/// The belt is off between its runs, as a lots file would say.
Lot lot_of(const std::vector<Shot>& shots) {
  Lot lot;
  std::vector<TimeSpan>& runs = lot.working_hours;
  for (const Shot& shot : shots) {
    const Time time = *shot.info.time;
    if (runs.empty() || time - runs.back().end > std::chrono::seconds(20)) runs.push_back({time, time});
    runs.back().end = time + std::chrono::milliseconds(1);
  }
  return lot;
}

void check_samples(std::string_view belt, std::vector<Shot> shots) {
  const Lot lot = lot_of(shots);
  const Composition truth = compose_lot(shots, lot);
  for (const bool evenly : {false, true}) {
    for (const std::size_t photos : {50, 100, 200, 300}) {
      std::map<Basis, std::array<IntervalScore, real_classes>> scores;
      for (const Picks& picks : draw_samples(shots.size(), photos, evenly, samples)) {
        std::vector<Shot> sample;
        for (const std::size_t pick : picks) sample.push_back(shots[pick]);
        const Composition found = compose_lot(sample, lot);
        for (std::size_t i = 0; i < real_classes; ++i) {
          const Share& share = found.classes[i];
          scores[Basis::area][i].add(*share.area_share, *share.area_interval, *truth.classes[i].area_share);
          scores[Basis::count][i].add(*share.count_share, *share.count_interval, *truth.classes[i].count_share);
        }
      }
      for (const auto& [basis, by_class] : scores) {
        std::string row =
            fmt::format("{}, {} {}, by {}:", belt, photos, evenly ? "evenly" : "at random", to_string(basis));
        for (const IntervalScore& score : by_class)
          row += fmt::format(" held {:.0f}%, width ratio {:.1f};", 100 * score.coverage(), score.width_ratio());
        MESSAGE(row);
        for (const IntervalScore& score : by_class) CHECK_MESSAGE(score.coverage() >= 0.93, row);
      }
    }
  }
}

TEST_CASE("a sample of the lab belt's photos holds its shares, by area and by count" * doctest::skip(no_data)) {
  check_samples("the lab belt", lab_belt_shots());
}

TEST_CASE("a sample of ZeroWaste's frames holds its shares, by area and by count" * doctest::skip(no_data)) {
  check_samples("ZeroWaste", zerowaste_shots());
}

}  // namespace
}  // namespace velours::test
