#include "io/photo/orientation.hpp"

#include "io/photo/opencv.hpp"

namespace velours::photo {
namespace {

/// Orientations 5 to 8 are 1 to 4 after a transposition.
bool is_transposed(int orientation) { return orientation >= 5 && orientation <= 8; }

}  // namespace

bool is_upright(int orientation) { return orientation < 2 || orientation > 8; }

Size upright_size(Size stored, int orientation) {
  return is_transposed(orientation) ? Size{stored.height, stored.width} : stored;
}

Image upright(const Image& image, int orientation) {
  if (is_upright(orientation)) return image;
  const bool transposed = is_transposed(orientation);
  const int mirroring = transposed ? orientation - 4 : orientation;
  return make_image(upright_size(image.size(), orientation), [&](cv::Mat& output) {
    constexpr int left_right = 1;
    constexpr int both_ways = -1;
    constexpr int top_bottom = 0;
    if (transposed) cv::transpose(as_mat(image), output);
    const cv::Mat input = transposed ? output : as_mat(image);
    if (mirroring == 2) cv::flip(input, output, left_right);
    if (mirroring == 3) cv::flip(input, output, both_ways);
    if (mirroring == 4) cv::flip(input, output, top_bottom);
  });
}

}  // namespace velours::photo
