// Winograd's F(4×4, 3×3): a tile of 4×4 outputs takes 36 products for each pair of channels, in place of 144. The
// polynomials are taken at 0, ±1/√2, ±√2 and infinity, which rounds several times less than the usual whole numbers.
// Weights are transformed as they are used: that costs less than reading four times as many from memory.
#pragma once

#include <numbers>

#include "ops/conv/microkernel.hpp"

namespace velours::conv {

template <class Isa>
class Winograd {
 public:
  VELOURS_INLINE explicit Winograd(const Task& task)
      : task_(task),
        layer_(task.layer),
        output_(layer_.output_size(task.operands.size)),
        channels_(layer_.inputs),
        // The odd sizes keep the 36 planes out of each other's sets in the cache.
        input_plane_(task.count * channels_ + Micro::nr),
        sum_plane_((task.count + mr + 1) * Micro::nr),
        weight_plane_((channels_ + 1) * Micro::nr),
        inputs_(scratch(side * (side * (input_plane_ + sum_plane_) + weight_plane_) + channels_)),
        sums_(inputs_ + side * side * input_plane_),
        weights_(sums_ + side * side * sum_plane_),
        zeros_(weights_ + side * weight_plane_) {
    std::fill_n(zeros_, channels_, 0.0F);
  }

  VELOURS_INLINE void run() {
    constexpr float no_start[Micro::nr] = {};
    for (int tile = 0; tile < task_.count; ++tile) transform_input(tile);
    for (int panel = task_.first_panel; panel < task_.end_panel; ++panel) {
      for (std::ptrdiff_t row = 0; row < side; ++row) {
        transform_weights(panel, row);
        for (std::ptrdiff_t column = 0; column < side; ++column) {
          const std::ptrdiff_t plane = row * side + column;
          for (int tile = 0; tile < task_.count; tile += mr) {
            Micro::multiply(inputs_ + plane * input_plane_ + tile * channels_, channels_, task_.count - tile,
                            weights_ + column * weight_plane_, channels_, no_start, 0,
                            sums_ + plane * sum_plane_ + tile * Micro::nr);
          }
        }
      }
      for (int tile = 0; tile < task_.count; ++tile) transform_output(tile, panel);
    }
  }

 private:
  using Micro = Microkernel<Isa>;
  using Vector = typename Isa::Vector;
  static constexpr std::ptrdiff_t side = tile_side + 2;
  static constexpr float far = std::numbers::sqrt2_v<float>;
  static constexpr float near = far / 2;

  struct Corner {
    std::int64_t image;
    int x;
    int y;
  };

  [[nodiscard]] VELOURS_INLINE Corner corner_of(int tile) const {
    const int columns = (output_.width + tile_side - 1) / tile_side;
    const int rows = (output_.height + tile_side - 1) / tile_side;
    const std::int64_t index = task_.first + tile;
    return {index / columns / rows, static_cast<int>(index % columns) * tile_side,
            static_cast<int>(index / columns % rows) * tile_side};
  }

  VELOURS_INLINE static void spread_inputs(const Vector (&d)[side], float* out, std::ptrdiff_t stride) {
    const Vector even_near = d[4] - 2 * d[2];
    const Vector odd_near = near * d[3] - far * d[1];
    const Vector even_far = d[4] - 0.5F * d[2];
    const Vector odd_far = far * d[3] - near * d[1];
    Micro::at(out) = d[0] - 2.5F * d[2] + d[4];
    Micro::at(out + stride) = even_near + odd_near;
    Micro::at(out + 2 * stride) = even_near - odd_near;
    Micro::at(out + 3 * stride) = even_far + odd_far;
    Micro::at(out + 4 * stride) = even_far - odd_far;
    Micro::at(out + 5 * stride) = d[1] - 2.5F * d[3] + d[5];
  }

  VELOURS_INLINE static void gather_outputs(const float* in, std::ptrdiff_t stride, float* out,
                                            std::ptrdiff_t out_stride) {
    const Vector even_near = Micro::at(in + stride) + Micro::at(in + 2 * stride);
    const Vector odd_near = Micro::at(in + stride) - Micro::at(in + 2 * stride);
    const Vector even_far = Micro::at(in + 3 * stride) + Micro::at(in + 4 * stride);
    const Vector odd_far = Micro::at(in + 3 * stride) - Micro::at(in + 4 * stride);
    Micro::at(out) = Micro::at(in) + even_near + even_far;
    Micro::at(out + out_stride) = near * odd_near + far * odd_far;
    Micro::at(out + 2 * out_stride) = 0.5F * even_near + 2 * even_far;
    Micro::at(out + 3 * out_stride) = near / 2 * odd_near + 2 * far * odd_far + Micro::at(in + 5 * stride);
  }

  VELOURS_INLINE void transform_input(int tile) {
    const auto [image, left, top] = corner_of(tile);
    const Size size = task_.operands.size;
    const float* pixels[side][side];
    for (int row = 0; row < side; ++row) {
      for (int column = 0; column < side; ++column) {
        const int y = top + row - layer_.padding.height;
        const int x = left + column - layer_.padding.width;
        const bool is_inside = y >= 0 && y < size.height && x >= 0 && x < size.width;
        pixels[row][column] =
            is_inside ? task_.operands.input + ((image * size.height + y) * size.width + x) * channels_ : zeros_;
      }
    }
    for (std::ptrdiff_t channel = 0; channel < channels_; channel += Micro::lanes) {
      float half_done[side * side * Micro::lanes];
      Vector line[side];
      for (int column = 0; column < side; ++column) {
#pragma GCC unroll 6
        for (int row = 0; row < side; ++row) line[row] = Micro::at(pixels[row][column] + channel);
        spread_inputs(line, half_done + column * Micro::lanes, side * Micro::lanes);
      }
      for (int row = 0; row < side; ++row) {
#pragma GCC unroll 6
        for (int column = 0; column < side; ++column)
          line[column] = Micro::at(half_done + (row * side + column) * Micro::lanes);
        spread_inputs(line, inputs_ + row * side * input_plane_ + tile * channels_ + channel, input_plane_);
      }
    }
  }

  /// One row of the six, for one panel.
  VELOURS_INLINE void transform_weights(int panel, std::ptrdiff_t row) {
    // A kernel's polynomial at each point, over the product of that point's distances from the others.
    constexpr float factors[side][3] = {{1, 0, 0},
                                        {-2.0F / 3, -2 * near / 3, -1.0F / 3},
                                        {-2.0F / 3, 2 * near / 3, -1.0F / 3},
                                        {1.0F / 6, far / 6, 1.0F / 3},
                                        {1.0F / 6, -far / 6, 1.0F / 3},
                                        {0, 0, 1}};
    const std::ptrdiff_t tap = channels_ * Micro::nr;
    const float* kernel = layer_.weights + 9 * tap * panel;
    const auto [upper, middle, lower] = factors[row];
    float* const out = weights_;
    const std::ptrdiff_t plane = weight_plane_;
    for (std::ptrdiff_t i = 0; i < tap; i += Micro::lanes) {
      Vector g[3];
#pragma GCC unroll 3
      for (int x = 0; x < 3; ++x) {
        g[x] = upper * Micro::at(kernel + x * tap + i) + middle * Micro::at(kernel + (3 + x) * tap + i) +
               lower * Micro::at(kernel + (6 + x) * tap + i);
      }
      const Vector even_near = factors[1][0] * g[0] + factors[1][2] * g[2];
      const Vector even_far = factors[3][0] * g[0] + factors[3][2] * g[2];
      Micro::at(out + i) = g[0];
      Micro::at(out + plane + i) = even_near + factors[1][1] * g[1];
      Micro::at(out + 2 * plane + i) = even_near - factors[1][1] * g[1];
      Micro::at(out + 3 * plane + i) = even_far + factors[3][1] * g[1];
      Micro::at(out + 4 * plane + i) = even_far - factors[3][1] * g[1];
      Micro::at(out + 5 * plane + i) = g[2];
    }
  }

  VELOURS_INLINE void transform_output(int tile, int panel) {
    const auto [image, left, top] = corner_of(tile);
    const Epilogue<Isa> epilogue(task_);
    const float* const bias = layer_.bias;
    for (std::ptrdiff_t half = 0; half < Micro::nr; half += Micro::lanes) {
      const std::ptrdiff_t channel = panel * Micro::nr + half;
      float half_done[tile_side * side * Micro::lanes];
      for (int column = 0; column < side; ++column) {
        gather_outputs(sums_ + column * sum_plane_ + tile * Micro::nr + half, side * sum_plane_,
                       half_done + column * Micro::lanes, side * Micro::lanes);
      }
      for (int row = 0; row < std::min(tile_side, output_.height - top); ++row) {
        float line[tile_side * Micro::lanes];
        gather_outputs(half_done + row * side * Micro::lanes, Micro::lanes, line, Micro::lanes);
        const std::int64_t first = (image * output_.height + top + row) * output_.width + left;
        for (int column = 0; column < std::min(tile_side, output_.width - left); ++column) {
          epilogue.write(first + column, channel, Micro::at(line + column * Micro::lanes) + Micro::at(bias + channel));
        }
      }
    }
  }

  const Task& task_;
  const Convolution& layer_;
  Size output_;
  std::ptrdiff_t channels_;
  std::ptrdiff_t input_plane_;
  std::ptrdiff_t sum_plane_;
  std::ptrdiff_t weight_plane_;
  float* inputs_;
  float* sums_;
  float* weights_;
  float* zeros_;
};

}  // namespace velours::conv
