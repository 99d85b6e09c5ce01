#include "quality/statistics/stills.hpp"

#include <utility>

#include "base/name_order.hpp"

namespace velours {
namespace {

using Object = Stills::Object;
using Scene = Stills::Scene;

/// So many cameras may take turns without anything to tell them apart.
constexpr std::size_t recent_scenes = 8;

/// So many cells may show a clock.
constexpr int few_cells = FrameSignature::cell_count / 50;

/// How much each cell's luma differs between two photos, once a flicker of the light is taken out.
class Change {
 public:
  Change(const Scene& before, const Scene& after)
      : before_(before),
        after_(after),
        gain_(std::clamp((before.picture.brightness + 1) / (after.picture.brightness + 1), 0.8, 1.25)) {}

  /// Whether it stays within `limit` in all but a few cells.
  [[nodiscard]] bool is_within(double limit) const {
    int beyond = 0;
    for (int cell = 0; cell < FrameSignature::cell_count && beyond < few_cells; ++cell)
      beyond += at(cell) > limit ? 1 : 0;
    return beyond < few_cells;
  }

  /// The least limit that it is within.
  [[nodiscard]] double overall() const {
    std::array<double, FrameSignature::cell_count> levels{};
    for (int cell = 0; cell < FrameSignature::cell_count; ++cell) levels[cell] = at(cell);
    std::ranges::nth_element(levels, levels.end() - few_cells);
    return *(levels.end() - few_cells);
  }

  /// An object smaller than its cells changes them less.
  [[nodiscard]] double at(const Object& object) const {
    return under(object).first / FrameSignature::cell_count / object.area;
  }

  [[nodiscard]] double mean_around(const Object& object) const {
    const auto [sum, cells] = under(object);
    return sum / std::max(cells, 1);
  }

 private:
  [[nodiscard]] double at(int cell) const { return std::abs(before_.lumas[cell] - gain_ * after_.lumas[cell]); }

  /// The sum over the cells that an object touches, and their number.
  [[nodiscard]] std::pair<double, int> under(const Object& object) const {
    constexpr int side = 1 << 16;
    const auto scaled = [](float fraction) { return static_cast<int>(fraction * side); };
    const auto& [x0, y0, x1, y1] = object.bounds;
    std::pair<double, int> total;
    for_cells_under({scaled(x0), scaled(y0), scaled(x1), scaled(y1)}, {side, side}, [&](int cell) {
      total.first += at(cell);
      ++total.second;
    });
    return total;
  }

  const Scene& before_;
  const Scene& after_;
  double gain_;
};

bool is_in_same_place(const Object& a, const Object& b) {
  const auto area = [](Box box) { return std::max(box.x1 - box.x0, 0.0F) * std::max(box.y1 - box.y0, 0.0F); };
  const float shared = area({std::max(a.bounds.x0, b.bounds.x0), std::max(a.bounds.y0, b.bounds.y0),
                             std::min(a.bounds.x1, b.bounds.x1), std::min(a.bounds.y1, b.bounds.y1)});
  return shared > 0.8F * (area(a.bounds) + area(b.bounds) - shared);
}

enum class Likeness {
  none,
  alike,  ///< Enough for a photo that comes straight after the scene, whose belt may shake.
  close,  ///< Its objects look the same too, which is enough a few photos later.
  same,   ///< Enough for any photo.
};

Likeness compare(const Scene& first, const Scene& next) {
  const bool is_blank = first.picture.is_flat();
  if (is_blank && first.objects.empty()) return Likeness::none;
  const Change change(first, next);
  const double noise = std::min(6.0, 1 + first.picture.contrast / 4);
  constexpr std::size_t most_to_pair = 1000;
  // A detector finds the same in the same picture, and a blank picture is no evidence by itself.
  if (is_blank || first.picture_hash == next.picture_hash ||
      first.objects.size() + next.objects.size() > most_to_pair) {
    return first.objects == next.objects && change.is_within(noise) ? Likeness::same : Likeness::none;
  }
  const double vibration = std::min(25.0, 0.75 * first.picture.contrast);
  if (!change.is_within(vibration)) return Likeness::none;

  std::optional<double> overall;
  bool some_stayed = false;
  bool objects_look_the_same = true;
  for (const auto& [one, other] : {std::pair(&first, &next), std::pair(&next, &first)}) {
    for (const Object& object : one->objects) {
      if (std::ranges::any_of(other->objects, [&](const Object& twin) { return is_in_same_place(object, twin); })) {
        some_stayed = true;
        objects_look_the_same &= change.mean_around(object) <= 1.5 * noise;
        continue;
      }
      // Where the picture is as it was, it is the detector that wavers.
      const double at_object = change.at(object);
      if (at_object <= noise) continue;
      if (at_object > vibration) return Likeness::none;
      if (!overall) overall = change.overall();
      if (at_object > *overall) return Likeness::none;
    }
  }
  if (!some_stayed && !change.is_within(noise)) return Likeness::none;
  if (!objects_look_the_same) return Likeness::alike;
  return change.is_within(2 * noise) ? Likeness::same : Likeness::close;
}

std::uint64_t hash_of(const auto& items) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(items.data()), std::span(items).size_bytes()});
}

}  // namespace

Scene Stills::scene_of(const PhotoInfo& photo, const FrameSignature& signature, const Instances& instances) const {
  Scene scene{.picture = CellStatistics::of(signature.cells),
              .objects = {},
              .picture_hash = hash_of(signature.cells),
              .camera_hash = std::hash<std::string>()(photo.camera),
              .folder_hash = std::hash<std::string_view>()(folder_in(photo.name))};
  std::ranges::transform(signature.cells, scene.lumas.begin(), &FrameSignature::Cell::luma);
  const auto part = [](auto pixels, auto all) {
    return static_cast<float>(static_cast<double>(pixels) / static_cast<double>(all));
  };
  const auto [width, height] = instances.photo_size;
  for (const Instance& instance : instances.items) {
    const std::size_t index = index_of(classes_, instance.class_name);
    if (index == classes_.size() || instance.mask.empty()) continue;
    const auto [x0, y0, x1, y1] = instance.mask.bounds();
    scene.objects.push_back({static_cast<std::uint32_t>(index),
                             {part(x0, width), part(y0, height), part(x1, width), part(y1, height)},
                             part(instance.mask.area(), instances.photo_size.area())});
  }
  return scene;
}

bool Stills::Latest::advance(const PhotoInfo& photo) {
  const bool has_gone_back = photo.time && time && *photo.time < *time;
  if (!photo.time && photos++ > 0 && !are_numbered(name, photo.name)) ++unnumbered;
  name = photo.name;
  time = photo.time;
  return !has_gone_back && 2 * unnumbered <= photos;
}

Stills::Match Stills::match(const PhotoInfo& photo, const FrameSignature& signature, const Instances& instances) {
  Scene scene = scene_of(photo, signature, instances);
  const std::uint64_t objects_hash = hash_of(scene.objects);
  Match found{.scene = scene_count_, .fingerprint = scene.picture_hash ^ (3 * objects_hash)};

  Latest& latest = latest_[scene.camera_hash];
  is_shuffled_ |= !latest.advance(photo);
  // The noise of a working camera changes every row of cells, and a clock in a frozen picture only a few.
  int changed_rows = 0;
  for (std::size_t row = 0; row < FrameSignature::rows; ++row) {
    const auto hash = static_cast<std::uint32_t>(
        hash_of(std::span(signature.cells).subspan(row * FrameSignature::columns, FrameSignature::columns)));
    changed_rows += std::exchange(latest.row_hashes[row], hash) != hash ? 1 : 0;
  }
  found.is_frozen =
      changed_rows <= FrameSignature::rows / 5 && objects_hash == latest.objects_hash && !scene.picture.is_flat();
  latest.objects_hash = objects_hash;

  std::size_t passed = 0;
  std::size_t passed_of_camera = 0;
  bool has_passed_folder = false;
  for (auto known = scenes_.begin(); known != scenes_.end(); ++known, ++passed) {
    const bool is_own = known->camera_hash == scene.camera_hash;
    // A camera's photos may change their size in the middle of a stop.
    const bool is_latest_in_folder = known->folder_hash == scene.folder_hash && !std::exchange(has_passed_folder, true);
    const bool is_latest = is_latest_in_folder || (is_own && passed_of_camera == 0);
    const bool is_recent = is_latest || passed < recent_scenes || (is_own && passed_of_camera < recent_scenes);
    passed_of_camera += is_own ? 1 : 0;
    const bool is_exact = known->picture_hash == scene.picture_hash;
    if (!is_recent && !is_shuffled_ && !is_exact) continue;
    const Likeness likeness = compare(*known, scene);
    if (likeness == Likeness::none) continue;
    found.is_open_to_doubt = true;
    if (likeness < (is_latest ? Likeness::alike : is_recent ? Likeness::close : Likeness::same)) continue;

    // Without times, a scene that comes back shows that the names may not be the order.
    is_shuffled_ |= !is_latest && !is_exact && !photo.time;
    distant_repeats_ += is_recent || is_exact ? 0 : 1;
    found.scene = known->number;
    found.repeats = true;
    known->camera_hash = scene.camera_hash;
    known->folder_hash = scene.folder_hash;
    scenes_.splice(scenes_.begin(), scenes_, known);
    return found;
  }
  scene.number = scene_count_++;
  scenes_.push_front(std::move(scene));
  if (scenes_.size() > most_scenes) scenes_.pop_back();
  return found;
}

}  // namespace velours
