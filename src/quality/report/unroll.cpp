#include "quality/report/unroll.hpp"

#include <algorithm>
#include <cstring>

#include "velours/coco_mask.hpp"

namespace velours::report {
namespace {

constexpr int longest_strip_side = 1920;
constexpr std::uint8_t unseen_shade = 238;

/// Maps between the photos and the picture of the belt.
class Canvas {
 public:
  explicit Canvas(std::span<const Exposure> photos)
      : frame_(photos.back().pixels.size()), perspective_(photos.back().pose.perspective) {
    const Point direction = photos.back().pose.direction;
    along_ = {direction.x * frame_.width, direction.y * frame_.height};
    along_ = (along_.x < 0 ? -1 : 1) / length(along_) * along_;
    Point low{HUGE_VAL, HUGE_VAL};
    Point high = -1 * low;
    for (const Exposure& photo : photos) {
      for (const Point corner : {Point{-0.5, -0.5}, {0.5, -0.5}, {-0.5, 0.5}, {0.5, 0.5}}) {
        const Point point = from_photo(corner, photo.pose);
        low = {std::min(low.x, point.x), std::min(low.y, point.y)};
        high = {std::max(high.x, point.x), std::max(high.y, point.y)};
      }
    }
    origin_ = low;
    scale_ = std::min(1.0, longest_strip_side / std::max(high.x - low.x, high.y - low.y));
    size = {static_cast<int>(std::ceil(scale_ * (high.x - low.x))),
            static_cast<int>(std::ceil(scale_ * (high.y - low.y)))};
  }

  [[nodiscard]] Point from_photo(Point in_frame, const belt::Pose& pose) const {
    const Point on_belt = perspective_.to_belt(in_frame) - pose.position;
    const Point pixel{on_belt.x * frame_.width, on_belt.y * frame_.height};
    return scale_ * (Point{dot(along_, pixel), cross(along_, pixel)} - origin_);
  }

  [[nodiscard]] Point to_photo(Point point, const belt::Pose& pose) const {
    const Point turned = 1 / scale_ * point + origin_;
    const Point pixel = turned.x * along_ + turned.y * Point{-along_.y, along_.x};
    return perspective_.to_picture(Point{pixel.x / frame_.width, pixel.y / frame_.height} + pose.position);
  }

  Size size;

 private:
  Size frame_;
  belt::Perspective perspective_;
  Point along_;
  Point origin_;
  double scale_ = 1;
};

/// Bilinear. The point must be in the frame.
void read_pixel(const Image& image, Point in_frame, std::uint8_t* out) {
  const auto [width, height] = image.size();
  const double x = std::clamp((in_frame.x + 0.5) * width - 0.5, 0.0, width - 1.0);
  const double y = std::clamp((in_frame.y + 0.5) * height - 0.5, 0.0, height - 1.0);
  const auto left = static_cast<int>(x);
  const auto top = static_cast<int>(y);
  const int right = std::min(left + 1, width - 1);
  for (int channel = 0; channel < Image::channels; ++channel) {
    const auto in_row = [&](const std::uint8_t* row) {
      return std::lerp(row[left * Image::channels + channel], row[right * Image::channels + channel], x - left);
    };
    const double level = std::lerp(in_row(image.row(top)), in_row(image.row(std::min(top + 1, height - 1))), y - top);
    out[channel] = static_cast<std::uint8_t>(std::lround(level));
  }
}

/// Each pixel comes from the photo that shows it nearest to its centre.
Image mosaic(std::span<const Exposure> photos, const Canvas& canvas) {
  return Image::make(canvas.size, [&](std::uint8_t* out) {
    std::memset(out, unseen_shade, canvas.size.area() * Image::channels);
    for (int y = 0; y < canvas.size.height; ++y) {
      for (int x = 0; x < canvas.size.width; ++x, out += Image::channels) {
        const Exposure* nearest = nullptr;
        Point place;
        for (const Exposure& photo : photos) {
          const Point own = canvas.to_photo({x + 0.5, y + 0.5}, photo.pose);
          const bool is_shown = std::abs(own.x) <= 0.5 && std::abs(own.y) <= 0.5;
          if (is_shown && (nearest == nullptr || dot(own, own) < dot(place, place)))
            std::tie(nearest, place) = std::pair(&photo, own);
        }
        if (nearest != nullptr) read_pixel(nearest->pixels, place, out);
      }
    }
  });
}

Mask on_canvas(const Mask& mask, const belt::Pose& pose, const Canvas& canvas) {
  std::vector<Polygon> rings = outlines(mask);
  for (Polygon& ring : rings) {
    for (Point& corner : ring) corner = canvas.from_photo(belt::in_frame(corner, mask.size()), pose);
  }
  return from_coco_polygons(canvas.size, rings);
}

/// Each from its best whole view, or else from all its cut ones.
Instances objects_on(std::span<const Exposure> photos, const Canvas& canvas) {
  std::map<std::int64_t, std::pair<Instance, bool>> by_id;  // and whether it is whole
  for (const Exposure& photo : photos) {
    for (const Instance& instance : photo.instances.items) {
      const auto found = photo.identities.find(instance.id);
      if (found == photo.identities.end()) continue;
      const belt::Identity& identity = found->second;
      auto& [object, is_whole] =
          by_id.try_emplace(identity.id, Instance{.class_name = {}, .box = {}, .mask = Mask(canvas.size)}, false)
              .first->second;
      object.class_name = identity.class_name;
      if (is_whole && !identity.is_best_view) continue;
      const Mask mask = on_canvas(instance.mask, photo.pose, canvas);
      is_whole = identity.is_whole;
      object.mask = is_whole ? mask : unite(object.mask, mask);
      object.score = instance.score;
    }
  }
  Instances objects{canvas.size};
  for (auto& [id, object] : by_id) objects.items.push_back(std::move(object.first));
  return objects;
}

}  // namespace

Picture unroll(std::span<const Exposure> photos, std::vector<std::string>& classes) {
  const Canvas canvas(photos);
  const Instances objects = objects_on(photos, canvas);
  for (const Instance& object : objects.items) classes.push_back(object.class_name);
  return draw_picture(mosaic(photos, canvas), objects);
}

}  // namespace velours::report
