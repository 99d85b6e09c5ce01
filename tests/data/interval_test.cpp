// Lots are drawn from the labels of a paper-sorting plant, whose true shares are known.
#include <nlohmann/json.hpp>

#include <random>
#include <utility>

#include "data/series.hpp"
#include "support/files.hpp"

namespace velours::test {
namespace {

/// In the order of the videos' frames. One object in a hundred is relabelled "rare".
Series read_plant(const std::filesystem::path& file, bool with_rest) {
  const auto labels = nlohmann::json::parse(contents(file));
  Series plant;
  for (const auto& category : labels["categories"]) plant.rules.classes.push_back(category["name"]);
  plant.rules.classes.emplace_back("rare");
  plant.rules.grammage = {3, 1, 8, 0.2, 1};

  std::mt19937 random(1);
  std::map<int, std::vector<Amount>> by_image;
  for (const auto& object : labels["annotations"]) {
    const auto area = object["area"].get<double>();
    const std::uint32_t index = random() % 100 == 0 ? 4 : object["category_id"].get<std::uint32_t>() - 1;
    by_image[object["image_id"]].push_back({index, 1, static_cast<std::int64_t>(area), area * area});
  }
  for (const auto& image : labels["images"])
    plant.samples.push_back({image["file_name"], {}, {}, by_image[image["id"]]});
  if (with_rest) {
    plant.rules.classes.push_back(plant.rules.rest = "paper");
    plant.rules.grammage.push_back(1);
    for (Sample& photo : plant.samples) {
      photo.assumed_area = std::int64_t{1920} * 1080;
      for (const Amount& object : photo.amounts) photo.assumed_area -= std::min(object.area, photo.assumed_area);
      photo.amounts.push_back({5, 0, photo.assumed_area, 0});
    }
  }
  std::ranges::sort(plant.samples, {}, &Sample::name);
  return plant;
}

enum class Choice { at_random, in_a_row };

Samples draw_lot(const Series& plant, std::size_t photos, Choice choice, std::mt19937& random) {
  Samples lot;
  const std::size_t first = random();
  for (std::size_t i = 0; i < photos; ++i) {
    lot.push_back(&plant.samples[(choice == Choice::in_a_row ? first + i : random()) % plant.samples.size()]);
  }
  return lot;
}

TEST_CASE("the intervals hold the truth at least 90% of the time, and are no wider than they need be") {
  const auto file = real_data("zerowaste-shapes/labels.json");
  if (!file) return;
  bool with_rest = false;
  SUBCASE("of the objects alone") {}
  SUBCASE("with paper as the rest") { with_rest = true; }
  const Series plant = read_plant(*file, with_rest);
  const Composition truth = compose(plant, plant.all(), {});
  REQUIRE(truth.share("metal").area_share < 0.01);
  REQUIRE(truth.share("rare").area_share < 0.013);

  constexpr int lots = 2000;
  std::mt19937 random(2);
  for (const Choice choice : {Choice::at_random, Choice::in_a_row}) {
    for (const std::size_t photos : {5, 20, 100, 300}) {
      std::map<std::string, double> by_area;
      std::map<std::string, double> by_mass;
      double width = 0;
      const auto holds = [](std::optional<Interval> interval, std::optional<double> share) {
        return !interval || (interval->low <= share && share <= interval->high) ? 1.0 : 0;
      };
      for (int i = 0; i < lots; ++i) {
        const Composition lot = compose(plant, draw_lot(plant, photos, choice, random), {});
        for (const Share& share : lot.classes) {
          by_area[share.name] += holds(share.area_interval, truth.share(share.name).area_share);
          by_mass[share.name] += holds(share.mass_interval, truth.share(share.name).estimated_mass_share);
        }
        const auto [low, high] = lot.share("cardboard").area_interval.value_or(Interval());
        width += (high - low) / lots;
      }
      std::string row = std::to_string(photos) + (choice == Choice::in_a_row ? " in a row:" : " at random:");
      for (auto& [name, rate] : by_area) {
        rate /= lots;
        by_mass[name] /= lots;
        CHECK_MESSAGE(rate >= 0.9, row, name);
        CHECK_MESSAGE(by_mass[name] >= 0.9, row, name, " by mass");
        row += " " + name + " " + percent(rate) + " (" + percent(by_mass[name]) + ")";
      }
      MESSAGE(row, "; cardboard's width ", percent(width));
      // [0, 1] would hold it every time.
      if (choice == Choice::at_random && photos >= 100) CHECK(by_area["cardboard"] < 0.99);
    }
  }
}

TEST_CASE("a class that was never seen may still be there, and less of it the more was seen") {
  Series series;
  series.rules.classes = {"paper", "metal"};
  double upper = 1;
  for (const std::size_t photos : {1, 20, 400}) {
    series.samples.resize(photos, {"", {}, {}, {{0, 10, 1000, 10 * 100 * 100}}});
    const Interval interval = compose(series, series.all(), {}).share("metal").area_interval.value();
    CHECK(interval.low == 0);
    // By the rule of three for that many objects of one size, it cannot be tighter.
    CHECK(interval.high > 3.0 / static_cast<double>(10 * photos + 3));
    CHECK(interval.high < std::exchange(upper, interval.high));
  }
  CHECK(upper < 0.002);
}

TEST_CASE("photos that resemble their neighbours give a wider interval than the same photos shuffled") {
  Series series;
  series.rules.classes = {"paper", "metal"};
  for (int i = 0; i < 200; ++i) {
    const std::int64_t metal = i / 25 % 2 == 0 ? 50 : 250;
    series.samples.push_back({"", {}, {}, {{0, 50, 1000 - metal, 20'000}, {1, 5, metal, 2000}}});
  }
  const auto width = [&](const Samples& photos) {
    const auto [low, high] = compose(series, photos, {}).share("metal").area_interval.value();
    return high - low;
  };
  Samples shuffled = series.all();
  std::ranges::shuffle(shuffled, std::mt19937(3));
  CHECK(width(series.all()) > 2 * width(shuffled));
}

}  // namespace
}  // namespace velours::test
