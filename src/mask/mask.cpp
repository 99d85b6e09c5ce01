#include "velours/mask.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "mask/remote.hpp"
#include "mask/sizes.hpp"
#include "velours/error.hpp"

namespace velours {
namespace {

/// The operations' own results pass, so they cost one look instead of a sort.
bool is_normal(Size size, std::span<const Run> runs) {
  Run previous{.y = 0, .x0 = -1, .x1 = -1};
  for (const Run& run : runs) {
    const bool follows = run.y > previous.y || (run.y == previous.y && run.x0 > previous.x1);
    if (!follows || run.y >= size.height || run.x0 < 0 || run.x0 >= run.x1 || run.x1 > size.width) return false;
    previous = run;
  }
  return true;
}

void normalise(Size size, std::vector<Run>& runs) {
  if (!std::ranges::is_sorted(runs)) std::ranges::sort(runs);
  std::size_t kept = 0;
  for (Run run : runs) {
    run.x0 = std::max(run.x0, 0);
    run.x1 = std::min(run.x1, size.width);
    if (run.y < 0 || run.y >= size.height || run.x0 >= run.x1) continue;
    if (kept > 0 && runs[kept - 1].y == run.y && run.x0 <= runs[kept - 1].x1) {
      runs[kept - 1].x1 = std::max(runs[kept - 1].x1, run.x1);
    } else {
      runs[kept++] = run;
    }
  }
  runs.resize(kept);
}

}  // namespace

struct Mask::Buffer {
  Buffer(Size photo, std::vector<Run> normal_runs) : size(photo), runs(std::move(normal_runs)) {
    if (runs.empty()) return;
    // Masks live long, and operations reserve for the worst case.
    if (runs.capacity() > 2 * runs.size()) runs.shrink_to_fit();
    Rect around{size.width, runs.front().y, 0, runs.back().y + 1};
    for (const Run& run : runs) {
      area += run.x1 - run.x0;
      around.x0 = std::min(around.x0, run.x0);
      around.x1 = std::max(around.x1, run.x1);
    }
    bounds = around;
  }

  Size size;
  std::vector<Run> runs;
  std::int64_t area = 0;
  Rect bounds;
  mask::Remote remote;  // in place of `runs`, if it has a store
};

Mask::Mask(Size size) {
  mask::require_valid_size(size);
  if (size != Size{}) buffer_ = std::make_shared<const Buffer>(size, std::vector<Run>{});
}

Mask Mask::from_runs(Size size, std::vector<Run> runs) {
  mask::require_valid_size(size);
  if (!is_normal(size, runs)) normalise(size, runs);
  if (runs.empty()) return Mask(size);
  Mask result;
  result.buffer_ = std::make_shared<const Buffer>(size, std::move(runs));
  return result;
}

Mask Mask::from_rect(Size size, Rect rect) {
  mask::require_valid_size(size);
  const Rect part{std::max(rect.x0, 0), std::max(rect.y0, 0), std::min(rect.x1, size.width),
                  std::min(rect.y1, size.height)};
  if (part.empty()) return Mask(size);
  std::vector<Run> runs;
  runs.reserve(part.height());
  for (int y = part.y0; y < part.y1; ++y) runs.push_back({y, part.x0, part.x1});
  return from_runs(size, std::move(runs));
}

Mask Mask::from_bitmap(Size size, std::span<const std::uint8_t> bitmap) {
  mask::require_valid_size(size);
  if (std::ssize(bitmap) != size.area()) {
    throw Error(
        fmt::format("a {}x{} bitmap needs {} bytes, not {}", size.width, size.height, size.area(), bitmap.size()));
  }
  std::vector<Run> runs;
  for (int y = 0; y < size.height; ++y) {
    const auto row = bitmap.subspan(static_cast<std::size_t>(y) * size.width, size.width);
    for (int x = 0; x < size.width; ++x) {
      if (row[x] == 0) continue;
      const int x0 = x;
      while (x < size.width && row[x] != 0) ++x;
      runs.push_back({y, x0, x});
    }
  }
  return from_runs(size, std::move(runs));
}

const Mask::Buffer& Mask::buffer() const {
  // Default and moved-from masks have no buffer of their own.
  static const Buffer none({}, {});
  return buffer_ ? *buffer_ : none;
}

Size Mask::size() const { return buffer().size; }

std::span<const Run> Mask::runs() const {
  const auto& [store, first, count] = buffer().remote;
  return store ? store->on_host().subspan(first, count) : buffer().runs;
}

std::int64_t Mask::area() const { return buffer().area; }

Rect Mask::bounds() const { return buffer().bounds; }

bool Mask::operator==(const Mask& other) const {
  return buffer_ == other.buffer_ || (size() == other.size() && std::ranges::equal(runs(), other.runs()));
}

Mask mask::Remote::as_mask(Size size, std::int64_t area, Rect bounds) const {
  const auto buffer = std::make_shared<Mask::Buffer>(size, std::vector<Run>{});
  buffer->area = area;
  buffer->bounds = bounds;
  buffer->remote = *this;
  Mask result;
  result.buffer_ = buffer;
  return result;
}

const mask::Remote& mask::Remote::of(const Mask& mask) { return mask.buffer().remote; }

}  // namespace velours
