#include "io/photo/shrink.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "io/photo/formats.hpp"

namespace velours::photo {
namespace {

/// The input pixels that an output pixel covers along one axis, each weighted by its part of that.
struct Window {
  int first = 0;
  std::vector<float> weights = {};
};

std::vector<Window> box_filter(int from, int to) {
  std::vector<Window> windows(to);
  for (int index = 0; index < to; ++index) {
    // In units of which an input pixel has `to`, and an output pixel `from`.
    const std::int64_t start = std::int64_t{index} * from;
    const std::int64_t end = start + from;
    Window& window = windows[index];
    window.first = static_cast<int>(start / to);
    for (std::int64_t edge = start / to * to; edge < end; edge += to) {
      const std::int64_t overlap = std::min(edge + to, end) - std::max(edge, start);
      window.weights.push_back(static_cast<float>(overlap) / static_cast<float>(from));
    }
  }
  return windows;
}

void average_rows(const Image& image, const Window& rows, std::vector<float>& sums) {
  std::ranges::fill(sums, 0.0F);
  int y = rows.first;
  for (const float weight : rows.weights) {
    const std::uint8_t* row = image.row(y++);
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += weight * static_cast<float>(row[i]);
  }
}

void average_columns(const std::vector<float>& row, const Window& columns, std::uint8_t* pixel) {
  std::array<float, Image::channels> sums{0.5F, 0.5F, 0.5F};  // so that the cast rounds
  const float* input = &row[std::size_t{Image::channels} * columns.first];
  for (const float weight : columns.weights) {
    for (float& sum : sums) sum += weight * *input++;
  }
  std::ranges::transform(sums, pixel, [](float sum) { return static_cast<std::uint8_t>(std::min(sum, 255.0F)); });
}

Image shrink(const Image& image, Size size) {
  const std::vector<Window> columns = box_filter(image.size().width, size.width);
  std::vector<float> row(std::size_t{Image::channels} * image.size().width);
  return Image::make(size, [&](std::uint8_t* pixel) {
    for (const Window& rows : box_filter(image.size().height, size.height)) {
      average_rows(image, rows, row);
      for (const Window& window : columns) {
        average_columns(row, window, pixel);
        pixel += Image::channels;
      }
    }
  });
}

}  // namespace

Image shrink_to_fit(const Image& image, int longest_side) {
  if (longest_side < 1) throw Error(fmt::format("cannot shrink a photo to {} pixels", longest_side));
  const Size size = image.size();
  const int longest = std::max(size.width, size.height);
  if (longest <= longest_side) return image;
  const auto shrunk = [&](double side) {
    return std::max(1, static_cast<int>(std::lround(side * longest_side / longest)));
  };
  return reporting_memory("shrink the photo", [&] { return shrink(image, {shrunk(size.width), shrunk(size.height)}); });
}

}  // namespace velours::photo
