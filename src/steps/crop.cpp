#include <algorithm>
#include <cmath>

#include "steps/checks.hpp"
#include "steps/steps.hpp"
#include "velours/instances.hpp"

namespace velours::steps {
namespace {

const Input<Instances> instances_in{"instances", "The objects to choose from."};
const Output<Crops> crops_out{"crops", "A view of the photo around each chosen object."};

const Param classes_param{"classes", Shape::list(Shape::class_name()), "The classes to crop. By default all."};
const Param min_score_param{"min_score", Shape::either(Shape::fraction(), Shape::map(Shape::fraction())),
                            "The least score to crop, for all classes or by class. Classes that a map does not name "
                            "are not cropped.",
                            0};
const Param min_area_param{"min_area", Shape::integer(0), "The least mask area to crop, in pixels.", 0};
const Param margin_param{"margin", Shape::number(0, 10),
                         "What to add on each side of the box, as a fraction of its width or height.", 0};
const Param background_param{"background", Shape::choice({"keep", "blank"}),
                             "Whether the pixels outside the mask are kept or made black.", "keep"};

class CropInstances : public PhotoStep {
 public:
  explicit CropInstances(Check& check)
      : min_area_(check[min_area_param].integer()),
        margin_(check[margin_param].number()),
        blank_(check[background_param].text() == "blank") {
    Traits traits = check.traits(instances_in);
    const Names chosen = names_in(check[classes_param]);
    const Setting& min_score = check[min_score_param];
    for (const auto& entry : min_score.entries()) check.expect_class(traits, entry.key, entry.where);

    if (traits.classes) {
      const bool by_class = min_score.kind() == Setting::Kind::map;
      std::erase_if(*traits.classes, [&](const std::string& name) {
        return (check[classes_param] && !contains(chosen, name)) || (by_class && !min_score[name]);
      });
      for (const std::string& name : *traits.classes) {
        min_scores_[name] = static_cast<float>((by_class ? min_score[name] : min_score).number());
      }
      if (min_scores_.empty() && check.is_sound() && !check.traits(instances_in).classes->empty()) {
        check.error(check.where(), "classes and min_score leave no class to crop");
      }
    }
    check.declare(crops_out, traits);
  }

  void run(const Inputs& inputs, Outputs& outputs) override {
    const Instances& instances = inputs[instances_in];
    Crops crops;
    for (const Instance& instance : instances.items) {
      const auto min_score = min_scores_.find(instance.class_name);
      if (min_score == min_scores_.end() || instance.score < min_score->second) continue;
      const Rect rect = frame(instance.box, instances.photo_size);
      if (instance.mask.area() < min_area_ || rect.empty()) continue;
      crops.items.push_back(
          {instance.id, instance.class_name, rect, blank_ ? std::optional(instance.mask) : std::nullopt});
    }
    outputs.set(crops_out, std::move(crops));
  }

 private:
  /// The whole pixels that the box and its margin touch.
  [[nodiscard]] Rect frame(Box box, Size photo) const {
    const double across = margin_ * box.width();
    const double down = margin_ * box.height();
    // fmin and fmax, unlike std::clamp, turn NaN into a bound.
    const auto within = [](double edge, int limit) { return static_cast<int>(std::fmin(std::fmax(edge, 0), limit)); };
    return {within(std::floor(box.x0 - across), photo.width), within(std::floor(box.y0 - down), photo.height),
            within(std::ceil(box.x1 + across), photo.width), within(std::ceil(box.y1 + down), photo.height)};
  }

  std::map<std::string, float> min_scores_;  // of the classes to crop
  int min_area_;
  double margin_;
  bool blank_;
};

}  // namespace

Step crop() {
  return Step::of<CropInstances>({
      .type = "crop",
      .help = "Chooses instances by class, score and area, and frames each in the photo.",
      .inputs = {instances_in},
      .outputs = {crops_out},
      .params = {classes_param, min_score_param, min_area_param, margin_param, background_param},
      .known_as = {"crop_condition"},
  });
}

}  // namespace velours::steps
