// Audits of a real belt whose photos overlap, so that the model's objects are followed and counted once.
#include "accuracy/mistakes.hpp"
#include "belt/tracker.hpp"
#include "device/gpu/pixels.hpp"
#include "mask/grid_window.hpp"
#include "quality/statistics/pool.hpp"
#include "quality/statistics/tally.hpp"
#include "statistics/labelled_belts.hpp"

namespace velours::test {
namespace {

struct Shot {
  PhotoInfo info;
  FrameSignature signature;
  Instances objects;
  std::map<int, std::int64_t> tracks = {};  ///< By instance.
};

Instances disjoint(Instances instances) {
  const std::vector<Mask> masks = own_pixels(instances, /*smaller_on_top=*/true);
  for (std::size_t i = 0; i < masks.size(); ++i) instances.items[i].mask = masks[i];
  std::erase_if(instances.items, [](const Instance& one) { return one.mask.empty(); });
  return instances;
}

void add_box(Instances& instances, std::size_t index, Box box) {
  instances.items.push_back({static_cast<int>(instances.items.size()) + 1, class_names[index], 1, box,
                             Mask::from_rect(instances.photo_size, mask::nearest_pixels(box))});
}

std::vector<Shot> read_shots() {
  constexpr std::array materials{cardboard, metal, rigid_plastic, soft_plastic};
  std::vector<Shot> shots;
  for (const std::string part : {"train", "valid"}) {
    for (const auto& file : std::filesystem::directory_iterator(*real_data("belt-moving/" + part + "/images"))) {
      const Photo photo = open_photo(file.path());
      const Time time(std::chrono::milliseconds(std::stoll(photo.name().substr(16, 13))));
      Instances objects{photo.size()};
      std::ifstream boxes(*real_data("belt-moving/" + part + "/labels") /
                          file.path().filename().replace_extension("txt"));
      std::size_t index = 0;
      for (float x = 0, y = 0, width = 0, height = 0; boxes >> index >> x >> y >> width >> height;)
        add_box(objects, materials.at(index),
                {640 * (x - width / 2), 480 * (y - height / 2), 640 * (x + width / 2), 480 * (y + height / 2)});
      shots.push_back({{photo.name(), {}, time, "belt"}, gpu::signature_of(photo, nullptr), disjoint(objects)});
    }
  }
  std::ranges::sort(shots, {}, [](const Shot& shot) { return shot.info.time; });
  return shots;
}

/// As a composition step does. It notes each instance's track.
Composition compose_lot(std::vector<Shot>& shots) {
  TallyRules rules;
  rules.classes = class_names;
  Tally tally(rules);
  belt::Tracker tracker;
  for (std::uint32_t number = 0; Shot& shot : shots) {
    std::vector<belt::Sighting> sightings;
    sightings.reserve(shot.objects.items.size());
    for (const Instance& one : shot.objects.items)
      sightings.push_back(belt::Sighting::of(one, shot.objects.photo_size));
    const belt::Progress progress = tracker.add(number, shot.info, shot.signature, sightings);
    for (const auto& [id, identity] : progress.identities) shot.tracks[id] = identity.id;
    tally.add(shot.info, shot.signature, shot.objects, {number, number}, &progress, false);
    ++number;
  }
  return std::move(tally).conclude({}, tracker.remaining(), false);
}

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
  std::vector<Shot> labelled = read_shots();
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
