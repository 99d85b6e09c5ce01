#include "ops/conv/convolution.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <random>
#include <vector>

namespace velours::conv {
namespace {

void in_turn(int count, const std::function<void(int, int)>& work) {
  for (int i = 0; i < count; ++i) work(i, i + 1);
}

/// Random weights and inputs, in vectors with no room to spare, so that the sanitizers see any step past them.
struct Case {
  Case(Convolution shape, int image_count, Size image_size, bool with_residual)
      : layer(shape), images(image_count), size(image_size), sides(layer.output_size(size)) {
    const int padded = (layer.outputs + layer.panel_width - 1) / layer.panel_width * layer.panel_width;
    weights = numbers(padded * layer.kernel.area() * layer.inputs);
    bias = numbers(padded);
    input = numbers(images * size.area() * layer.inputs);
    residual = numbers(with_residual ? images * sides.area() * layer.outputs : 0);
    layer.weights = weights.data();
    layer.bias = bias.data();
  }

  std::vector<float> numbers(std::int64_t count) {
    std::vector<float> values(count);
    for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(random);
    return values;
  }

  [[nodiscard]] std::vector<float> run(int threads, int image_count) const {
    std::vector<float> output(image_count * sides.area() * layer.outputs, NAN);
    convolve(layer, {image_count, size, input.data(), residual.empty() ? nullptr : residual.data(), output.data()},
             {threads, in_turn});
    return output;
  }

  /// By the definition, in doubles.
  [[nodiscard]] double expected(std::int64_t index) const {
    const std::int64_t channel = index % layer.outputs;
    const std::int64_t pixel = index / layer.outputs;
    double sum = bias[channel] + (residual.empty() ? 0.0 : residual[index]);
    for (std::int64_t tap = 0; tap < layer.kernel.area(); ++tap) {
      const std::int64_t x = pixel % sides.width * layer.stride.width + tap % layer.kernel.width - layer.padding.width;
      const std::int64_t y =
          pixel / sides.width % sides.height * layer.stride.height + tap / layer.kernel.width - layer.padding.height;
      if (x < 0 || y < 0 || x >= size.width || y >= size.height) continue;
      for (int i = 0; i < layer.inputs; ++i) {
        const std::int64_t row = (channel / layer.panel_width * layer.kernel.area() + tap) * layer.inputs + i;
        sum += double{input[((pixel / sides.area() * size.height + y) * size.width + x) * layer.inputs + i]} *
               weights[row * layer.panel_width + channel % layer.panel_width];
      }
    }
    return layer.relu ? std::max(sum, 0.0) : sum;
  }

  void check() const {
    const std::vector<float> found = run(1, images);
    const double usual = 1 + std::sqrt(static_cast<double>(layer.kernel.area() * layer.inputs)) / 3;
    std::int64_t wrong = 0;
    for (std::int64_t i = 0; i < std::ssize(found); ++i)
      wrong += std::abs(found[i] - expected(i)) < 2e-5 * usual ? 0 : 1;
    CHECK(wrong == 0);
    CHECK(run(5, images) == found);
    const std::vector<float> first = run(2, 1);
    CHECK(std::equal(first.begin(), first.end(), found.begin()));
  }

  std::minstd_rand random;
  Convolution layer;
  int images;
  Size size;
  Size sides;
  std::vector<float> weights, bias, input, residual;
};

void check_with_each_instruction_set(Convolution layer, int images, Size size, bool with_residual) {
  for (const int width : panel_widths()) {
    CAPTURE(width);
    layer.panel_width = width;
    Case(layer, images, size, with_residual).check();
  }
}

TEST_SUITE("convolutions" * doctest::skip(panel_width() == 0)) {
  TEST_CASE("any shape follows the definition, to the same bits with any threads and neighbours") {
    std::minstd_rand random(1);
    const auto between = [&](int low, int high) { return std::uniform_int_distribution(low, high)(random); };
    for (int round = 0; round < 90; ++round) {
      CAPTURE(round);
      Convolution layer{.inputs = between(1, 20), .outputs = between(1, 40), .relu = between(0, 1) == 1};
      if (round % 3 == 0) {
        layer.kernel = {between(1, 5), between(1, 5)};
        layer.stride = {between(1, 3), between(1, 3)};
        layer.padding = {between(0, 6), between(0, 2)};
      } else if (round % 3 == 1) {  // in tiles
        layer = {.inputs = 16 * between(1, 2),
                 .outputs = between(16, 40),
                 .kernel = {3, 3},
                 .padding = {between(0, 2), between(0, 1)},
                 .relu = layer.relu};
      }
      check_with_each_instruction_set(layer, between(1, 2), {between(6, 13), between(6, 13)}, between(0, 1) == 1);
    }
  }

  TEST_CASE("long and wide layers are cut into slices and shares") {
    check_with_each_instruction_set({.inputs = 700, .outputs = 530, .relu = true}, 7, {1, 1}, true);
    check_with_each_instruction_set({.inputs = 300, .outputs = 5}, 310, {1, 1}, false);
    check_with_each_instruction_set({.inputs = 16, .outputs = 16, .kernel = {3, 3}, .padding = {1, 1}}, 1, {41, 37},
                                    false);
  }

  TEST_CASE("a NaN is not lost in the ReLU") {
    for (const int outputs : {3, 32}) {
      for (const int width : panel_widths()) {
        Case one({.inputs = 4, .outputs = outputs, .relu = true, .panel_width = width}, 1, {1, 1}, false);
        one.input[2] = NAN;
        CHECK(std::isnan(one.run(1, 1).back()));
      }
    }
  }
}

}  // namespace
}  // namespace velours::conv
