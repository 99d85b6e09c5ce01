// Winograd's F(4×4, 3×3): a tile of 4×4 outputs takes 36 products for each pair of channels, in place of 144.
// Weights are transformed as they are used: that costs less than reading four times as many from memory.
#pragma once

#include "ops/conv/microkernel.hpp"

namespace velours::conv {

/// `Arithmetic` is as for a direct convolution, and `Transforms` has the one-dimensional transforms for its numbers.
/// Its steps say how many elements one of its vectors fills.
template <class Arithmetic, class Transforms>
class Winograd {
 public:
  VELOURS_INLINE Winograd(const Arithmetic& arithmetic, const Task& task)
      : arithmetic_(arithmetic),
        task_(task),
        output_(task.layer.output_size(task.operands.size)),
        depth_(task.layer.inputs / group_size),
        // The odd sizes keep the 36 planes out of each other's sets in the cache.
        input_plane_(task.count * depth_ + Micro::nr),
        sum_plane_((task.count + Micro::mr + 1) * Micro::nr),
        weight_plane_((depth_ + 1) * Micro::nr),
        inputs_(
            static_cast<Element*>(scratch(points * (points * (input_plane_ + sum_plane_) + weight_plane_) + depth_))),
        sums_(inputs_ + points * points * input_plane_),
        weights_(sums_ + points * points * sum_plane_),
        padding_(reinterpret_cast<Input*>(weights_ + points * weight_plane_)) {
    std::fill_n(padding_, task.layer.inputs, arithmetic.padding);
  }

  VELOURS_INLINE void run() {
    constexpr Element no_start[Micro::nr] = {};
    for (int tile = 0; tile < task_.count; ++tile) transform_input(tile);
    for (int panel = task_.first_panel; panel < task_.end_panel; ++panel) {
      for (std::ptrdiff_t row = 0; row < points; ++row) {
        transform_weights(panel, row);
        for (std::ptrdiff_t column = 0; column < points; ++column) {
          const std::ptrdiff_t plane = row * points + column;
          for (int tile = 0; tile < task_.count; tile += Micro::mr) {
            Micro::multiply(inputs_ + plane * input_plane_ + tile * depth_, depth_, task_.count - tile,
                            weights_ + column * weight_plane_, depth_, no_start, 0,
                            sums_ + plane * sum_plane_ + tile * Micro::nr);
          }
        }
      }
      for (int tile = 0; tile < task_.count; ++tile) transform_output(tile, panel);
    }
  }

 private:
  using Micro = typename Arithmetic::Micro;
  using Element = typename Micro::Element;
  using Input = typename Arithmetic::Input;
  using Inputs = typename Transforms::Inputs;
  using Weights = typename Transforms::Weights;
  using Sums = typename Micro::Vector;
  static constexpr std::ptrdiff_t group_size = 4 / sizeof(typename Arithmetic::Copy);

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

  VELOURS_INLINE void transform_input(int tile) {
    const auto [image, left, top] = corner_of(tile);
    const Size size = task_.operands.size;
    const Input* pixels[points][points];
    for (int row = 0; row < points; ++row) {
      for (int column = 0; column < points; ++column) {
        const int y = top + row - task_.layer.padding.height;
        const int x = left + column - task_.layer.padding.width;
        const bool is_inside = y >= 0 && y < size.height && x >= 0 && x < size.width;
        pixels[row][column] =
            is_inside ? arithmetic_.input + ((image * size.height + y) * size.width + x) * task_.layer.inputs
                      : padding_;
      }
    }
    for (std::ptrdiff_t k = 0; k < depth_; k += Transforms::input_step) {
      Inputs half_done[points][points];
      Inputs line[points];
      for (int column = 0; column < points; ++column) {
#pragma GCC unroll 6
        for (int row = 0; row < points; ++row) Transforms::load(line[row], pixels[row][column] + k * group_size);
        Transforms::spread_inputs(line, half_done[column]);
      }
      for (int row = 0; row < points; ++row) {
        Inputs done[points];
#pragma GCC unroll 6
        for (int column = 0; column < points; ++column) line[column] = half_done[column][row];
        Transforms::spread_inputs(line, done);
        Element* const first = inputs_ + row * points * input_plane_ + tile * depth_ + k;
#pragma GCC unroll 6
        for (int column = 0; column < points; ++column) Transforms::store(first + column * input_plane_, done[column]);
      }
    }
  }

  /// One row of the six, for one panel. The first and the last each come from one row of the kernel.
  VELOURS_INLINE void transform_weights(int panel, std::ptrdiff_t row) {
    const std::ptrdiff_t tap = depth_ * Micro::nr;
    const Element* kernel = arithmetic_.weights + 9 * tap * panel;
    const auto [upper, middle, lower] = Transforms::weight_factors[row];
    Element* const out = weights_;
    const std::ptrdiff_t plane = weight_plane_;
    const Element* const lone = row == 0 ? kernel : row == points - 1 ? kernel + 6 * tap : nullptr;
    for (std::ptrdiff_t i = 0; i < tap; i += Transforms::weight_step) {
      Weights line[3];
      Weights done[points];
#pragma GCC unroll 3
      for (int x = 0; x < 3; ++x) {
        if (lone != nullptr) {
          Transforms::load_weights(line[x], lone + x * tap + i);
          continue;
        }
        Weights taps[3];
        for (int y = 0; y < 3; ++y) Transforms::load_weights(taps[y], kernel + (3 * y + x) * tap + i);
        line[x] = upper * taps[0] + middle * taps[1] + lower * taps[2];
      }
      Transforms::spread_weights(line, done);
#pragma GCC unroll 6
      for (int column = 0; column < points; ++column) Transforms::store(out + column * plane + i, done[column]);
    }
  }

  VELOURS_INLINE void transform_output(int tile, int panel) {
    const auto [image, left, top] = corner_of(tile);
    for (std::ptrdiff_t half = 0; half < Micro::nr; half += Micro::lanes) {
      const std::ptrdiff_t channel = panel * Micro::nr + half;
      const Element* const first = sums_ + tile * Micro::nr + half;
      Sums half_done[points][tile_side];
      Sums line[points];
      for (int column = 0; column < points; ++column) {
#pragma GCC unroll 6
        for (int row = 0; row < points; ++row) line[row] = Micro::at(first + (row * points + column) * sum_plane_);
        Transforms::gather_outputs(line, half_done[column]);
      }
      for (int row = 0; row < std::min(tile_side, output_.height - top); ++row) {
        Sums done[tile_side];
#pragma GCC unroll 6
        for (int column = 0; column < points; ++column) line[column] = half_done[column][row];
        Transforms::gather_outputs(line, done);
        for (Sums& sums : done) {
          Transforms::finish(sums);
          sums += Micro::at(arithmetic_.starts + channel);
        }
        arithmetic_.template write<tile_side>((image * output_.height + top + row) * output_.width + left,
                                              std::min(tile_side, output_.width - left), channel, done);
      }
    }
  }

  const Arithmetic& arithmetic_;
  const Task& task_;
  Size output_;
  std::ptrdiff_t depth_;
  std::ptrdiff_t input_plane_;
  std::ptrdiff_t sum_plane_;
  std::ptrdiff_t weight_plane_;
  Element* inputs_;
  Element* sums_;
  Element* weights_;
  Input* padding_;
};

}  // namespace velours::conv
