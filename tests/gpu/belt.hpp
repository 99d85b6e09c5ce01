// The demo's models on its synthetic scenes, from pixels to composition, with nothing but the engine.
#pragma once

#include <numeric>

#include "gpu/gpus.hpp"
#include "support/ppm.hpp"
#include "velours/velours.hpp"

namespace velours::test {

/// Five scenes, of which the third is of another shape.
inline const std::vector<Photo>& scenes() {
  static const std::vector<Photo> photos = read_ppm_folder(VELOURS_SCENES);
  REQUIRE(photos.size() == 5);
  return photos;
}

inline PipelineSpec belt_spec(const std::string& precision = "fp32") {
  const std::filesystem::path models = VELOURS_DEMO_MODELS;
  PipelineSpec spec;
  spec.add("detect", "mask_detect").set("model", models / "detector.pt").set("precision", precision);
  spec.add("crops", "crop").in("instances", "detect").set("margin", 0.1);
  spec.add("cutouts", "crop").in("instances", "detect").set("background", "blank");
  spec.add("material", "classify")
      .in("crops", "crops")
      .set("model", models / "material.pt")
      .set("precision", precision);
  spec.add("reject", "classify")
      .in("crops", "cutouts")
      .set("model", models / "paper_or_reject.pt")
      .set("descriptors", true);
  const Setting names = Setting::map(
      {{"corrugated", "cardboard"}, {"kraft_bag", "kraft"}, {"can_or_foil", "metal"}, {"polymer", "plastic"}});
  spec.add("merged", "merge_labels").in("instances", "detect").in("labels", "material").set("map", names);
  spec.add("unique", "priority_nms").in("instances", "merged").set("priority", Setting::list({"metal", "plastic"}));
  spec.add("shares", "composition").in("instances", "unique");
  return spec;
}

/// Its sessions get this GPU.
inline Pipeline belt_on(Gpu& gpu, const PipelineSpec& spec = belt_spec()) {
  Registry registry = standard_registry();
  registry.open_gpu = [&](int) { return gpu.shared_from_this(); };
  return {spec, registry};
}

/// What the CPU makes of each scene, and then of the lot.
inline const std::vector<Results>& on_the_cpu() {
  static const std::vector<Results> all = [] {
    Session session({belt_spec(), standard_registry()}, {.device = "cpu"});
    std::vector<Results> results;
    for (const Photo& photo : scenes()) results.push_back(session.process(photo));
    results.push_back(session.finish());
    return results;
  }();
  return all;
}

struct Tolerance {
  float score = 1e-3F;
  double least_iou = 0.995;
};

inline void check_same_objects(const Instances& found, const Instances& expected, Tolerance tolerance = {}) {
  REQUIRE(found.items.size() == expected.items.size());
  for (const Instance& object : expected.items) {
    // Scores that differ by a rounding error may swap places.
    const Instance& twin =
        *std::ranges::max_element(found.items, {}, [&](const Instance& other) { return iou(other.mask, object.mask); });
    CHECK(twin.class_name == object.class_name);
    CHECK(std::abs(twin.score - object.score) < tolerance.score);
    CHECK(iou(twin.mask, object.mask) > tolerance.least_iou);
  }
}

inline void check_same_labels(const Results& found, const Results& expected, const std::string& crops,
                              const std::string& step) {
  const auto& [our_crops, their_crops] = std::tie(found.get<Crops>(crops).items, expected.get<Crops>(crops).items);
  int compared = 0;
  for (std::size_t i = 0; i < their_crops.size(); ++i) {
    // A box that moves by a rounding error can take in another row of pixels.
    const auto twin = std::ranges::find(our_crops, their_crops[i].rect, &Crop::rect);
    if (twin == our_crops.end()) continue;
    const Label& ours = found.get<Labels>(step).items.at(twin - our_crops.begin());
    const Label& theirs = expected.get<Labels>(step).items.at(i);
    const auto is_near = [](float a, float b) { return std::abs(a - b) < 1e-3F * std::max(1.0F, std::abs(b)); };
    CHECK(std::ranges::equal(ours.probabilities, theirs.probabilities, is_near));
    CHECK(ours.descriptor.size() == theirs.descriptor.size());
    ++compared;
  }
  CHECK(compared + 1 >= std::ssize(their_crops));
}

inline void check_as_on_the_cpu(const Results& results, std::size_t scene) {
  CAPTURE(scene);
  const Results& expected = on_the_cpu().at(scene);
  REQUIRE(expected.get<Instances>("unique").items.size() >= 3);
  const Source signature{{}, FrameSignature::type_name};
  CHECK(results.values.at(signature).json() == expected.values.at(signature).json());
  for (const char* step : {"detect", "unique"})
    check_same_objects(results.get<Instances>(step), expected.get<Instances>(step));
  check_same_labels(results, expected, "crops", "material");
  check_same_labels(results, expected, "cutouts", "reject");
}

inline void check_lot_as_on_the_cpu(const Results& lot) {
  const auto& found = lot.get<Composition>("shares");
  CHECK(found.lot.done == scenes().size());
  CHECK(found.lot.failed.empty());
  for (const Share& share : on_the_cpu().back().get<Composition>("shares").classes) {
    CHECK(found.share(share.name).count == share.count);
    CHECK(std::abs(*found.share(share.name).area_share - *share.area_share) < 1e-4);
  }
}

}  // namespace velours::test
