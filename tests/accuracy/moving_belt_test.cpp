// Audits of a real belt whose photos overlap, so that the model's objects are followed and counted once.
#include "accuracy/shots.hpp"
#include "quality/statistics/pool.hpp"

namespace velours::test {
namespace {

/// Half of its mistakes stay with an object from photo to photo, and the others flicker.
std::vector<Shot> seen_by(const Model& model, std::vector<Shot> shots, std::uint32_t seed) {
  Dice flicker(seed);
  for (Shot& shot : shots) {
    Instances found{shot.objects.photo_size};
    for (const Instance& one : shot.objects.items) {
      const auto track = static_cast<std::uint32_t>(shot.tracks.at(one.id));
      Dice lasting(10'000 * seed + track);
      Dice& dice = track % 2 == 0 ? lasting : flicker;
      const std::size_t truth = index_of(class_names, one.class_name);
      const std::size_t index = model.class_for(truth, dice);
      const float cut = static_cast<float>(1 - model.part_of(truth, dice)) * one.box.height();
      if (index != nothing) add_box(found, index, {one.box.x0, one.box.y0 + cut / 2, one.box.x1, one.box.y1 - cut / 2});
      const auto [x, y] =
          std::array{static_cast<float>(540 * flicker.uniform()), static_cast<float>(400 * flicker.uniform())};
      if (flicker.uniform() < model.invents) add_box(found, model.wrong_class(flicker), {x, y, x + 100, y + 80});
    }
    shot.objects = disjoint(found);
  }
  return shots;
}

std::vector<Amount> amounts_of(const Instances& instances) {
  std::vector<Amount> amounts;
  for (const Instance& one : instances.items) {
    const std::int64_t area = one.mask.area();
    amounts.push_back({static_cast<std::uint32_t>(index_of(class_names, one.class_name)), 1, area,
                       std::pow(static_cast<double>(area), 2), 1, area});
  }
  return amounts;
}

TEST_CASE("audited intervals hold the share of the objects on a moving belt" * doctest::skip(no_data)) {
  std::vector<Shot> labelled = lab_belt_shots();
  compose_lot(labelled);
  for (Shot& shot : labelled) {
    for (Instance& one : shot.objects.items)
      one.class_name = shot.tracks.at(one.id) % 90 == 7 ? "rare" : one.class_name;
  }
  const Composition truth = compose_lot(labelled);
  REQUIRE(*truth.share("rare").area_share == doctest::Approx(0.01).epsilon(0.005));

  std::map<std::pair<std::size_t, Basis>, std::array<WorstCase, 2>> worst;
  for (const Model& model : models) {
    std::map<std::pair<std::size_t, Basis>, std::array<Coverage, class_count>> coverages;
    for (std::uint32_t seed = 1; seed <= 3; ++seed) {
      std::vector<Shot> found = seen_by(model, labelled, seed);
      Series series = *compose_lot(found).series;
      Dice dice(seed);
      for (int i = 0; i < 600; ++i) {
        const std::size_t audited = std::array{20, 60, 200}[i % 3];
        series.reviewed.clear();
        for (Sample& sample : series.samples)
          sample.chance = static_cast<float>(audited) / static_cast<float>(found.size());
        for (const std::size_t photo : dice.draw(audited, found.size()))
          series.reviewed[static_cast<std::uint32_t>(photo)] = {1, amounts_of(labelled[photo].objects)};
        const Pool pool(series, series.all(), &Sample::counts, {});
        for (std::size_t index = 0; const Share& share : truth.classes) {
          for (const auto& [basis, figure] :
               {std::pair(Basis::area, *share.area_share), std::pair(Basis::count, *share.count_share)})
            coverages[{audited, basis}][index].add(pool.true_shares(basis)->estimate({&index, 1}).interval(), figure);
          ++index;
        }
      }
    }
    for (const auto& [kind, by_class] : coverages) {
      for (std::size_t index = 0; index < class_count; ++index) {
        INFO("a model that ", model.name, ", ", kind.first, " photos, ", class_names[index], " by ",
             to_string(kind.second));
        CHECK(by_class[index].held() >= 0.93);
        CHECK(by_class[index].false_passes() <= 0.025);
        worst[kind][index == rare ? 1 : 0].add(by_class[index]);
      }
    }
  }
  for (const auto& [kind, cases] : worst)
    MESSAGE(kind.first, " photos, by ", to_string(kind.second), ": ", cases[0].text(),
            "; the 1% class: ", cases[1].text());
}

}  // namespace
}  // namespace velours::test
