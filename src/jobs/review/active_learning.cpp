#include "jobs/review/active_learning.hpp"

#include <bitset>
#include <cmath>
#include <queue>

namespace velours::job {
namespace {

using Cells = std::bitset<FrameSignature::cell_count>;

constexpr float doubt_of_sure_object = 0.05F;  // a model can be sure and wrong
constexpr float doubt_of_background = 0.25F;   // what it missed lies there
constexpr float weight_of_cut_object = 0.25F;  // the frame's edge lowers a score through no fault of the model
constexpr double most_rarity = 8;

Cells cells_under(Rect box, Size photo) {
  const auto cell = [](std::int64_t pixel, int cells, int pixels) { return pixel * cells / pixels; };
  constexpr int columns = FrameSignature::columns;
  constexpr int rows = FrameSignature::rows;
  Cells cells;
  for (auto y = cell(box.y0, rows, photo.height); y <= cell(box.y1 - 1, rows, photo.height); ++y) {
    for (auto x = cell(box.x0, columns, photo.width); x <= cell(box.x1 - 1, columns, photo.width); ++x)
      cells.set(y * columns + x);
  }
  return cells;
}

struct Appearance {
  float luma = 0;
  float contrast = 0;
  float log_detail = 0;
};

Appearance appearance_of(const FrameSignature* signature, const Cells& cells) {
  if (signature == nullptr || cells.none()) return {};
  double luma = 0;
  double squares = 0;
  double detail = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (!cells[i]) continue;
    const FrameSignature::Cell cell = signature->cells[i];
    luma += cell.luma;
    squares += cell.luma * cell.luma;
    detail += cell.detail;
  }
  const auto count = static_cast<double>(cells.count());
  luma /= count;
  return {static_cast<float>(luma), static_cast<float>(std::sqrt(std::max(squares / count - luma * luma, 0.0))),
          static_cast<float>(std::log1p(detail / count))};
}

/// None depends on where the object lies, so it is known again further down the belt.
PhotoPicker::Features features_of(const Mask& mask, Size photo, const Appearance& appearance) {
  const auto width = static_cast<float>(mask.bounds().width());
  const auto height = static_cast<float>(mask.bounds().height());
  const auto area = static_cast<float>(mask.area());
  const float part_of_frame = area / static_cast<float>(photo.width) / static_cast<float>(photo.height);
  return {std::log(part_of_frame) / 0.5F, std::log(width / height) / 0.4F, area / (width * height) / 0.15F,
          appearance.luma / 25, appearance.log_detail / 0.5F};
}

float doubt_of(const Instance& object, Size photo) {
  float score = object.score;
  for (const Opinion& opinion : object.opinions) score = std::min(score, opinion.score);
  const Rect box = object.mask.bounds();
  const int margin = std::max(photo.width, photo.height) / 200;
  const bool is_cut = std::min({box.x0, box.y0, photo.width - box.x1, photo.height - box.y1}) <= margin;
  return (doubt_of_sure_object + 1 - std::clamp(score, 0.0F, 1.0F)) * (is_cut ? weight_of_cut_object : 1);
}

/// From 0 for the same features towards 1.
float difference(const PhotoPicker::Features& a, const PhotoPicker::Features& b) {
  float squares = 0;
  for (std::size_t i = 0; i < a.size(); ++i) squares += (a[i] - b[i]) * (a[i] - b[i]);
  return squares / (1 + squares);
}

}  // namespace

void PhotoPicker::add(const Instances& instances, const FrameSignature* signature, bool is_labelled) {
  std::vector<Region> regions;
  Cells covered;
  for (const Instance& object : instances.items) {
    if (object.mask.empty()) continue;
    const Size photo = instances.photo_size;
    const Cells cells = cells_under(object.mask.bounds(), photo);
    covered |= cells;
    regions.push_back({add_once(kinds_, object.class_name),
                       features_of(object.mask, photo, appearance_of(signature, cells)), doubt_of(object, photo)});
  }
  const Appearance background = appearance_of(signature, ~covered);
  regions.push_back(
      {0, {background.luma / 15, background.contrast / 8, background.log_detail / 0.2F}, doubt_of_background});

  counts_.resize(kinds_.size());
  known_.resize(kinds_.size());
  for (const Region& region : regions) ++counts_[region.kind];
  if (is_labelled) learn(regions);
  photos_.push_back(is_labelled ? std::vector<Region>() : std::move(regions));
}

std::vector<std::size_t> PhotoPicker::pick(std::size_t count) && {
  std::vector<double> rarities{1};
  const std::span<const std::size_t> objects = std::span(counts_).subspan(1);
  const auto commonest = static_cast<double>(objects.empty() ? 0 : std::ranges::max(objects));
  for (const std::size_t own : objects)
    rarities.push_back(std::min(std::sqrt(commonest / static_cast<double>(own)), most_rarity));

  // Lazy greedy: a photo's last worth is a bound on its present one, so only the queue's head is worked out again.
  std::priority_queue<std::pair<double, std::size_t>> queue;
  for (std::size_t place = 0; place < photos_.size(); ++place) {
    if (!photos_[place].empty()) queue.emplace(worth_of(photos_[place], rarities), place);
  }
  std::vector<std::size_t> picked;
  while (picked.size() < count && !queue.empty()) {
    const auto [bound, place] = queue.top();
    queue.pop();
    if (const double worth = worth_of(photos_[place], rarities); worth < bound) {
      queue.emplace(worth, place);
    } else {
      picked.push_back(place);
      learn(photos_[place]);
    }
  }
  return picked;
}

void PhotoPicker::learn(std::span<const Region> photo) {
  for (const Region& region : photo) known_[region.kind].push_back(region.features);
}

double PhotoPicker::worth_of(std::span<Region> photo, std::span<const double> rarities) const {
  double worth = 0;
  for (Region& region : photo) {
    const std::vector<Features>& known = known_[region.kind];
    for (; region.compared < known.size(); ++region.compared)
      region.novelty = std::min(region.novelty, difference(region.features, known[region.compared]));
    worth += rarities[region.kind] * region.doubt * region.novelty;
  }
  return worth / std::sqrt(static_cast<double>(photo.size()));  // a crowded photo takes longer to label
}

}  // namespace velours::job
