// The plain bitmap that masks are checked against, and seeded shapes to check them on.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <ostream>
#include <random>
#include <string>
#include <vector>

#include "velours/mask.hpp"

namespace velours::test {

class Bitmap {
 public:
  Bitmap(Size size, const std::function<bool(int x, int y)>& covers) : size_(size) {
    for (int y = 0; y < size.height; ++y) {
      for (int x = 0; x < size.width; ++x) pixels_.push_back(covers(x, y) ? 255 : 0);
    }
  }

  /// Also requires all that a mask promises about its runs, area and bounds.
  explicit Bitmap(const Mask& mask) : size_(mask.size()), pixels_(size_.area()) {
    Run previous{.y = -1};
    for (const Run& run : mask.runs()) {
      const bool in_photo = run.y >= 0 && run.y < size_.height && run.x0 >= 0 && run.x1 <= size_.width;
      const bool follows = run.y > previous.y || (run.y == previous.y && run.x0 > previous.x1);
      REQUIRE((in_photo && follows && run.x0 < run.x1));
      for (int x = run.x0; x < run.x1; ++x) pixels_[run.y * size_.width + x] = 255;
      previous = run;
    }
    REQUIRE(mask.area() == area());
    REQUIRE(mask.bounds() == bounds());
  }

  [[nodiscard]] Size size() const { return size_; }
  [[nodiscard]] Mask mask() const { return Mask::from_bitmap(size_, pixels_); }
  [[nodiscard]] std::int64_t area() const { return std::ranges::count(pixels_, 255); }

  [[nodiscard]] bool at(int x, int y) const {
    return x >= 0 && x < size_.width && y >= 0 && y < size_.height && pixels_[y * size_.width + x] != 0;
  }

  [[nodiscard]] Rect bounds() const {
    Rect rect{size_.width, size_.height, 0, 0};
    for (int y = 0; y < size_.height; ++y) {
      for (int x = 0; x < size_.width; ++x) {
        if (!at(x, y)) continue;
        rect = {std::min(rect.x0, x), std::min(rect.y0, y), std::max(rect.x1, x + 1), std::max(rect.y1, y + 1)};
      }
    }
    return rect.empty() ? Rect{} : rect;
  }

  Bitmap operator~() const {
    return {size_, [&](int x, int y) { return !at(x, y); }};
  }
  Bitmap operator&(const Bitmap& other) const {
    return {size_, [&](int x, int y) { return at(x, y) && other.at(x, y); }};
  }
  Bitmap operator|(const Bitmap& other) const {
    return {size_, [&](int x, int y) { return at(x, y) || other.at(x, y); }};
  }
  bool operator==(const Bitmap&) const = default;

 private:
  Size size_;
  std::vector<std::uint8_t> pixels_;
};

/// How doctest shows a bitmap that fails a check.
inline std::ostream& operator<<(std::ostream& stream, const Bitmap& bitmap) {
  for (int y = 0; y < bitmap.size().height; ++y) {
    stream << '\n';
    for (int x = 0; x < bitmap.size().width; ++x) stream << (bitmap.at(x, y) ? '#' : '.');
  }
  return stream << '\n';
}

inline double bitmap_iou(const Bitmap& a, const Bitmap& b) {
  const std::int64_t either = (a | b).area();
  return either == 0 ? 0 : static_cast<double>((a & b).area()) / static_cast<double>(either);
}

using Shares = std::vector<std::pair<std::size_t, Bitmap>>;

inline Shares shares_of(const std::vector<NmsSurvivor>& survivors) {
  Shares shares;
  for (const auto& [index, mask] : survivors) shares.emplace_back(index, mask);
  return shares;
}

/// Priority NMS by its definition.
inline Shares bitmap_nms(const std::vector<NmsCandidate>& candidates, double max_iou, std::int64_t min_area) {
  std::vector<std::size_t> order(candidates.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t index) { return candidates[index].score; });
  std::ranges::stable_sort(order, std::less(), [&](std::size_t index) { return candidates[index].rank; });

  std::vector<Bitmap> kept;
  Shares shares;
  for (const std::size_t index : order) {
    const Bitmap whole(candidates[index].mask);
    if (std::ranges::any_of(kept, [&](const Bitmap& other) { return bitmap_iou(whole, other) > max_iou; })) continue;
    Bitmap share = whole;
    for (const Bitmap& other : kept) share = share & ~other;
    kept.push_back(whole);
    if (share.area() >= min_area) shares.emplace_back(index, share);
  }
  return shares;
}

/// A mask from rows of text, with '#' for its pixels.
inline Mask drawn_mask(const std::vector<std::string>& rows) {
  const Size size{static_cast<int>(rows.front().size()), static_cast<int>(rows.size())};
  return Bitmap(size, [&](int x, int y) { return rows[y][x] == '#'; }).mask();
}

/// The same values with every standard library, which <random>'s distributions do not give.
class RandomShapes {
 public:
  explicit RandomShapes(unsigned seed) : engine_(seed) {}

  int integer(int least, int most) { return least + static_cast<int>(engine_() % (most - least + 1)); }
  float real(float least, float most) { return least + (most - least) * static_cast<float>(integer(0, 99999)) / 1e5F; }
  Size size() { return {integer(1, 24), integer(1, 24)}; }

  /// Empty, full, a rectangle, a disc, a ring, nested rings, a one-pixel line, a chequerboard or noise.
  Bitmap bitmap(Size size) {
    const int cx = integer(0, size.width - 1);
    const int cy = integer(0, size.height - 1);
    const int radius = integer(1, 10);
    const int density = integer(1, 9);
    const auto within = [&](int x, int y, int r) { return (x - cx) * (x - cx) + (y - cy) * (y - cy) < r * r; };
    const std::vector<std::function<bool(int, int)>> shapes{
        [](int, int) { return false; },
        [](int, int) { return true; },
        [&](int x, int y) { return std::abs(x - cx) < radius && std::abs(y - cy) < density; },
        [&](int x, int y) { return within(x, y, radius); },
        [&](int x, int y) { return within(x, y, radius) && !within(x, y, radius - 1 - density / 4); },
        [&](int x, int y) { return std::max(std::abs(x - cx), std::abs(y - cy)) % 2 == 0; },
        [&](int x, int) { return x == cx; },
        [&](int, int y) { return y % (radius + 1) == cy % (radius + 1); },
        [&](int x, int y) { return std::abs(x - cx) == std::abs(y - cy); },
        [](int x, int y) { return (x + y) % 2 == 0; },
        [&](int, int) { return integer(0, 9) < density; },
        [&](int x, int y) { return within(x, y, radius) && integer(0, 9) < 8; },
    };
    return {size, shapes[engine_() % shapes.size()]};
  }

 private:
  std::mt19937 engine_;
};

/// Runs `check` once for each of `count` seeds, and names the seed if it fails.
inline void for_each_seed(unsigned count, const std::function<void(RandomShapes&)>& check) {
  for (unsigned seed = 0; seed < count; ++seed) {
    CAPTURE(seed);
    RandomShapes random(seed);
    check(random);
  }
}

}  // namespace velours::test
