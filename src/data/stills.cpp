#include "data/stills.hpp"

#include "data/cells.hpp"

namespace velours {
namespace {

using Object = Stills::Object;
using Scene = Stills::Scene;

/// How much each cell's luma differs between two photos, once a flicker of the light is taken out.
class Change {
 public:
  Change(const Scene& before, const Scene& after) : size_(before.size) {
    const double gain =
        std::clamp((CellStatistics::of(before.cells).brightness + 1) / (CellStatistics::of(after.cells).brightness + 1),
                   0.8, 1.25);
    for (int i = 0; i < Look::cell_count; ++i) levels_[i] = std::abs(before.cells[i].luma - gain * after.cells[i].luma);
  }

  /// That of all but a few cells, which may show a clock.
  [[nodiscard]] double overall() const {
    auto sorted = levels_;
    const auto nearly_largest = sorted.end() - Look::cell_count / 50;
    std::ranges::nth_element(sorted, nearly_largest);
    return *nearly_largest;
  }

  /// An object smaller than its cells changes them less.
  [[nodiscard]] double at(const Object& object) const {
    double sum = 0;
    for_cells_under(object.bounds, size_, [&](int cell) { sum += levels_[cell]; });
    return sum * static_cast<double>(size_.area()) / Look::cell_count / static_cast<double>(object.area);
  }

 private:
  Size size_;
  std::array<double, Look::cell_count> levels_ = {};
};

bool is_in_same_place(const Object& a, const Object& b) {
  const auto area = [](Rect rect) { return rect.empty() ? 0 : static_cast<double>(rect.size().area()); };
  const double shared = area({std::max(a.bounds.x0, b.bounds.x0), std::max(a.bounds.y0, b.bounds.y0),
                              std::min(a.bounds.x1, b.bounds.x1), std::min(a.bounds.y1, b.bounds.y1)});
  return shared > 0.8 * (area(a.bounds) + area(b.bounds) - shared);
}

bool is_repeat(const Scene& first, const Scene& next) {
  if (first.size != next.size) return false;
  const CellStatistics picture = CellStatistics::of(first.cells);
  const double contrast = picture.contrast;
  const bool is_blank = picture.is_flat();
  if (is_blank && first.objects.empty()) return false;
  const Change change(first, next);
  const double overall = change.overall();
  const double noise = std::min(6.0, 1 + contrast / 4);
  constexpr std::size_t most_to_pair = 1000;
  // A detector finds the same in the same picture, and a blank picture is no evidence by itself.
  if (is_blank || first.cells == next.cells || first.objects.size() + next.objects.size() > most_to_pair) {
    return overall <= noise && first.objects == next.objects;
  }
  const double vibration = std::min(25.0, 0.75 * contrast);
  if (overall > vibration) return false;

  bool some_stayed = false;
  for (const auto& [one, other] : {std::pair(&first, &next), std::pair(&next, &first)}) {
    for (const Object& object : one->objects) {
      const bool stayed =
          std::ranges::any_of(other->objects, [&](const Object& twin) { return is_in_same_place(object, twin); });
      some_stayed |= stayed;
      // Where the picture is as it was, it is the detector that wavers.
      if (!stayed && change.at(object) > std::max(noise, overall)) return false;
    }
  }
  return some_stayed || overall <= noise;
}

}  // namespace

bool Stills::repeats(const Look& look, const Instances& instances) {
  Scene scene{instances.photo_size, look.cells, {}};
  for (const Instance& instance : instances.items) {
    const std::size_t index = index_of(classes_, instance.class_name);
    if (index < classes_.size() && !instance.mask.empty()) {
      scene.objects.push_back({index, instance.mask.bounds(), instance.mask.area()});
    }
  }
  if (first_ && is_repeat(*first_, scene)) return true;
  first_ = std::move(scene);
  return false;
}

}  // namespace velours
