// Made-up lots, for which the right verdict is plain. interval_coverage_test.cpp has real ones.
#include "quality/statistics/interval.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <utility>
#include <vector>

namespace velours::test {
namespace {

using Photos = std::vector<Observation>;

/// Objects of one size.
Observation photo_of(double metal, double objects, double position = NAN) {
  return {metal, objects, metal, objects, objects, 0, position};
}

/// One a minute.
Photos repeated(Observation photo, int count, double start = 0) {
  Photos photos;
  for (int i = 0; i < count; ++i) {
    photo.position = start + 60 * i;
    photos.push_back(photo);
  }
  return photos;
}

Photos joined(Photos first, const Photos& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// An object stays in view for `sightings` frames, and the share of metal swings between 5% and 35%.
Photos belt_of(int frames, int sightings) {
  std::mt19937 random(1);
  Photos belt;
  for (int i = 0; i < frames; ++i) belt.push_back(photo_of(0, 0, i));
  for (int object = 0; object < 12 * frames / sightings; ++object) {
    const auto first = static_cast<int>(random() % frames);
    const bool metal = static_cast<double>(random() % 100) < 20 + 15 * std::sin(first / 300.0);
    for (int i = first; i < std::min(first + sightings, frames); ++i) {
      belt[i] = photo_of(belt[i].part + metal, belt[i].whole + 1, i);
    }
  }
  return belt;
}

/// The first `length` of every `period` frames.
Photos taken_from(const Photos& belt, std::size_t period, std::size_t length = 1) {
  Photos photos;
  for (std::size_t i = 0; i < belt.size(); ++i) {
    if (i % period < length) photos.push_back(belt[i]);
  }
  return photos;
}

Interval interval_of(const Photos& photos) { return Estimate::of(photos).interval(); }

double width_of(const Photos& photos) {
  const auto [low, high] = interval_of(photos);
  return high - low;
}

TEST_CASE("a trend that was photographed throughout is no uncertainty") {
  const Photos morning = repeated(photo_of(4, 12), 40);
  Photos lot = joined(morning, repeated(photo_of(0, 12), 40, 2400));
  CHECK(Estimate::of(lot).share == 160.0 / 960);
  CHECK(interval_of(lot).low > 0.14);
  CHECK(interval_of(lot).high < 0.2);

  SUBCASE("with a night between") { lot = joined(morning, repeated(photo_of(0, 12), 40, 86'400)); }
  SUBCASE("without times") {
    for (Observation& photo : lot) photo.position = NAN;
  }
  CHECK(interval_of(lot).low > 0.11);
  CHECK(interval_of(lot).high < 0.23);
}

TEST_CASE("69 sightings of 69 are plainly more than 15%") {
  Photos lot;
  for (const int objects : {1, 2, 3, 4, 5, 5, 5, 5, 5, 5, 5, 5, 5, 4, 4, 3, 2, 1}) {
    lot.push_back(photo_of(objects, objects, static_cast<double>(lot.size())));
  }
  CHECK(interval_of(lot).low > 0.8);
  CHECK(interval_of(lot).high == 1);
}

TEST_CASE("a class that was never seen may still be there, and less of it the more was seen") {
  double upper = 1;
  for (const int photos : {1, 20, 400}) {
    const Interval interval = interval_of(repeated(photo_of(0, 10), photos));
    CHECK(interval.low == 0);
    // The rule of three.
    CHECK(interval.high > 3.0 / (10 * photos));
    CHECK(interval.high < std::exchange(upper, interval.high));
  }
  CHECK(upper < 0.002);
  CHECK(interval_of(repeated(photo_of(0, 12), 40)).high < 0.03);
  // All of it is assumed to be `rest`.
  CHECK(interval_of(repeated({0, 1000}, 40)).high > 0.005);
}

TEST_CASE("photos that agree exactly still leave a doubt") {
  const Observation two_objects{1, 10, 1, 82, 10};
  for (const Observation& photo : {photo_of(1, 10), two_objects}) {
    const Interval interval = interval_of(repeated(photo, 400));
    CHECK(interval.low > 0.07);
    CHECK(interval.low < 0.095);
    CHECK(interval.high > 0.105);
    CHECK(interval.high < 0.15);
  }
  CHECK(interval_of(repeated(two_objects, 20)).low < 0.1);
  CHECK(interval_of(repeated(two_objects, 20)).high > 0.15);
}

TEST_CASE("bursts are less sure than as many photos spread evenly") {
  for (const int sightings : {1, 10, 40}) {
    CAPTURE(sightings);
    const Photos belt = belt_of(4000, sightings);
    CHECK(width_of(taken_from(belt, 800, 20)) > 1.5 * width_of(taken_from(belt, 40)));
  }
  SUBCASE("even two, or with short pauses, if each shows little belt") {
    const Photos belt = belt_of(400, 40);
    CHECK(width_of(taken_from(belt, 200, 50)) > 2 * width_of(taken_from(belt, 4)));
    CHECK(width_of(taken_from(belt, 80, 20)) > 2 * width_of(taken_from(belt, 4)));
  }
  SUBCASE("of a class that they never show") {
    Photos belt = belt_of(4000, 40);
    for (Observation& photo : belt) photo.part = photo.part_squares = 0;
    CHECK(width_of(taken_from(belt, 800, 20)) > 5 * width_of(taken_from(belt, 40)));
  }
}

TEST_CASE("nights and a stray photo leave the interval as it is") {
  const Photos lot = taken_from(belt_of(4000, 10), 5);
  Photos paused = lot;
  SUBCASE("nights") {
    for (Observation& photo : paused) photo.position += 2000 * std::floor(photo.position / 1000);
  }
  SUBCASE("a clock that was not set yet") { paused.front().position = -1e9; }
  CHECK(width_of(paused) / width_of(lot) == doctest::Approx(1).epsilon(0.02));
}

TEST_CASE("a stretch with few photos weighs by its length") {
  // Half of the time it is 50% metal, but only one photo in 21 is from then.
  Photos lot = repeated(photo_of(0, 12), 400);
  for (int i = 0; i < 20; ++i) lot.push_back(photo_of(6, 12, 24'000 + 1200 * i));
  CHECK(interval_of(lot).high > 0.25);
}

TEST_CASE("neighbours are relied on only if their spacing is known") {
  const Photos lot = taken_from(belt_of(2000, 10), 5);
  Photos unknown = lot;
  SUBCASE("no positions") {
    for (Observation& photo : unknown) photo.position = NAN;
  }
  SUBCASE("no order") {
    for (Observation& photo : unknown) photo.in_order = false;
  }
  SUBCASE("one time for all") {
    for (Observation& photo : unknown) photo.position = 0;
  }
  SUBCASE("a camera for each") {
    for (int camera = 0; Observation& photo : unknown) photo.camera = camera++;
  }
  Photos shuffled = lot;
  std::ranges::shuffle(shuffled, std::mt19937(2));
  for (Observation& photo : shuffled) photo.position = NAN;
  CHECK(width_of(unknown) == doctest::Approx(width_of(shuffled)));
  CHECK(width_of(unknown) > 1.5 * width_of(lot));
}

TEST_CASE("times in whole seconds do not make it surer") {
  const Photos lot = belt_of(1000, 10);
  for (const double per_second : {1.5, 2.0, 10.0}) {
    Photos rounded = lot;
    for (Observation& photo : rounded) photo.position = std::floor(photo.position / per_second);
    CHECK(width_of(rounded) > 0.99 * width_of(lot));
    CHECK(width_of(rounded) < 0.1);
  }
}

TEST_CASE("photos without material are no evidence") {
  const Photos one{photo_of(3, 12, -60)};
  const Photos padded = joined(one, repeated({}, 500));
  CHECK(width_of(padded) == doctest::Approx(width_of(one)));
}

TEST_CASE("units do not matter, and more photos narrow it") {
  const Photos belt = belt_of(2000, 10);
  for (const Photos& lot :
       {taken_from(belt, 7), taken_from(belt, 400, 20), taken_from(belt, 19, 10), repeated(photo_of(1, 10), 30),
        repeated(photo_of(0, 10), 2), repeated(photo_of(9, 10), 1)}) {
    Photos scaled = lot;
    for (Observation& photo : scaled) {
      for (double* area : {&photo.part, &photo.whole, &photo.found}) *area *= 1e5 / 3;
      for (double* squares : {&photo.part_squares, &photo.whole_squares}) *squares *= 1e10 / 9;
      photo.position = 1.7e9 + photo.position / 30;
    }
    CHECK(interval_of(scaled).low == doctest::Approx(interval_of(lot).low));
    CHECK(interval_of(scaled).high == doctest::Approx(interval_of(lot).high));

    const Estimate estimate = Estimate::of(lot);
    Interval wider;
    for (const double times : {1.0, 1.01, 2.0, 10.0, 1e6}) {
      const Interval interval = estimate.interval(times);
      CHECK(std::ranges::is_sorted(std::vector{wider.low, interval.low, estimate.share, interval.high, wider.high}));
      wider = interval;
    }
    CHECK(wider.high - wider.low < 0.002);
  }
}

}  // namespace
}  // namespace velours::test
