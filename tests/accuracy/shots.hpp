// The photos of real belts with their labels, and the composition that Velours gives them.
#pragma once

#include "accuracy/mistakes.hpp"
#include "belt/tracker.hpp"
#include "device/gpu/pixels.hpp"
#include "mask/grid_window.hpp"
#include "quality/statistics/tally.hpp"
#include "statistics/labelled_belts.hpp"
#include "velours/coco_mask.hpp"

namespace velours::test {

struct Shot {
  PhotoInfo info;
  FrameSignature signature;
  Instances objects;
  std::map<int, std::int64_t> tracks = {};  ///< By instance.
};

inline Instances disjoint(Instances instances) {
  const std::vector<Mask> masks = own_pixels(instances, /*smaller_on_top=*/true);
  for (std::size_t i = 0; i < masks.size(); ++i) instances.items[i].mask = masks[i];
  std::erase_if(instances.items, [](const Instance& one) { return one.mask.empty(); });
  return instances;
}

inline void add_box(Instances& instances, std::size_t index, Box box) {
  instances.items.push_back({static_cast<int>(instances.items.size()) + 1, class_names[index], 1, box,
                             Mask::from_rect(instances.photo_size, mask::nearest_pixels(box))});
}

inline std::vector<Shot> lab_belt_shots() {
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

/// ZeroWaste has outlines and no photos, so its pictures are synthetic: each class in a shade, on a bare belt. The
/// videos follow one another before one camera, at a frame a second.
inline std::vector<Shot> zerowaste_shots() {
  constexpr Size size{480, 270};
  const auto labels = nlohmann::json::parse(contents(*real_data("zerowaste-shapes/labels.json")));
  std::map<int, Instances> by_id;
  for (const auto& object : labels["annotations"]) {
    std::vector<Polygon> outlines;
    for (const auto& numbers : object["segmentation"]) {
      Polygon& outline = outlines.emplace_back();
      for (std::size_t i = 0; i < numbers.size(); i += 2)
        outline.push_back({numbers[i].get<double>() / 4, numbers[i + 1].get<double>() / 4});
    }
    const Mask mask = from_coco_polygons(size, outlines);
    auto& items = by_id.try_emplace(object["image_id"], size).first->second.items;
    items.push_back({static_cast<int>(items.size()) + 1, class_names[object["category_id"].get<int>() - 1], 1,
                     Box::of(mask.bounds()), mask});
  }
  std::map<std::string, Instances> by_name;
  for (const auto& image : labels["images"])
    by_name[image["file_name"]] = disjoint(by_id.try_emplace(image["id"], size).first->second);

  std::vector<Shot> shots;
  for (const auto& [name, objects] : by_name) {
    std::vector<std::uint8_t> pixels(size.area(), 50);
    for (const Instance& one : objects.items) {
      const auto shade = static_cast<std::uint8_t>(110 + 40 * index_of(class_names, one.class_name));
      for (const auto& [y, x0, x1] : one.mask.runs()) std::fill_n(&pixels[y * size.width + x0], x1 - x0, shade);
    }
    const PhotoInfo info{name, {}, Time(std::chrono::seconds(shots.size())), "belt"};
    const Photo photo = borrow_photo({pixels.data(), size, size.width, PixelFormat::gray}, info);
    shots.push_back({info, gpu::signature_of(photo, nullptr), objects});
  }
  return shots;
}

/// As a composition step does. It notes each instance's track.
inline Composition compose_lot(std::vector<Shot>& shots, const Lot& lot = {}) {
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
  return std::move(tally).conclude(lot, tracker.remaining(), false);
}

}  // namespace velours::test
