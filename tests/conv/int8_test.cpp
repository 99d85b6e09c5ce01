#include "ops/conv/int8.hpp"

#include <doctest/doctest.h>

#include "conv/layers.hpp"
#include "ops/conv/convolution.hpp"

namespace velours::conv {
namespace {

std::uint8_t as_byte(double value, Quantization quantization) {
  return static_cast<std::uint8_t>(
      std::clamp(std::floor(value / quantization.scale + 0.5) + quantization.zero_point, 0.0, 255.0));
}

/// Scales are powers of two, and the rest is whole, so no step rounds before the last.
struct Case {
  Case(const Layer& shape, int image_count, Size image_size) : layer(shape), images(image_count), size(image_size) {
    const auto fill = [&](auto& values, std::int64_t count, int low, int high) {
      values.resize(count);
      for (auto& value : values) value = static_cast<std::decay_t<decltype(value)>>(dice.between(low, high));
    };
    fill(weights, layer.outputs * layer.depth(), -127, 127);
    fill(bias, layer.outputs, -1000, 1000);
    fill(input, images * size.area() * layer.inputs, 0, 255);
    fill(residual, images * layer.output_size(size).area() * layer.outputs, 0, 255);
    for (int channel = 0; channel < layer.outputs; ++channel) scales.push_back(channel % 2 == 0 ? 2 : 4);
  }

  /// The definition, in 64-bit integers.
  [[nodiscard]] std::vector<double> expected(bool with_residual) const {
    std::vector<double> values;
    for (std::int64_t index = 0; index < std::ssize(residual); ++index) {
      const std::int64_t channel = index % layer.outputs;
      std::int64_t sum = 0;
      for_each_tap(layer, size, index / layer.outputs, [&](std::int64_t tap, std::int64_t pixel) {
        const std::uint8_t* bytes = &input[pixel * layer.inputs];
        const std::int8_t* row = &weights[channel * layer.depth() + tap * layer.inputs];
        for (int i = 0; i < layer.inputs; ++i) sum += std::int64_t{bytes[i] - of_input.zero_point} * row[i];
      });
      const double added = with_residual ? (residual[index] - of_residual.zero_point) * double{of_residual.scale} : 0;
      values.push_back(
          finished(layer, static_cast<double>(sum) * scales[channel] * of_input.scale + bias[channel], added));
    }
    return values;
  }

  template <class Output>
  [[nodiscard]] std::vector<Output> run(InstructionSet set, bool with_residual, int threads) const {
    std::vector<Output> output(residual.size());
    convolve(Int8Convolution(layer, set, weights, scales, bias, of_input), input.data(),
             {images,
              size,
              output.data(),
              with_residual ? residual.data() : nullptr,
              {static_cast<Format::Type>(sizeof(Output)), of_output},
              {Format::uint8, of_residual}},
             {threads, in_turn});
    return output;
  }

  void check(bool with_residual) const {
    std::vector<float> floats;
    std::vector<std::uint8_t> bytes;
    for (const double value : expected(with_residual)) {
      floats.push_back(static_cast<float>(value));
      bytes.push_back(as_byte(value, of_output));
    }
    for (const InstructionSet set : instruction_sets()) {
      CAPTURE(set);
      CHECK(run<float>(set, with_residual, 1) == floats);
      CHECK(run<std::uint8_t>(set, with_residual, 3) == bytes);
    }
  }

  Dice dice;
  Layer layer;
  int images;
  Size size;
  Quantization of_input{0.5F, 77};
  Quantization of_residual{64, 100};
  Quantization of_output{256, 31};  // narrow enough to saturate at both ends
  std::vector<std::int8_t> weights;
  std::vector<std::uint8_t> input, residual;
  std::vector<float> scales, bias;
};

TEST_SUITE("int8" * doctest::skip(instruction_sets().empty())) {
  TEST_CASE("any shape gives exactly the integers of the definition") {
    Dice dice;
    for (int round = 0; round < 24; ++round) {
      CAPTURE(round);
      Layer layer = dice.layer(round);
      if (layer.activation == Activation::silu) layer.activation = Activation::none;  // which would round
      Case one(layer, 1 + round % 2, {dice.between(5, 9), dice.between(5, 7)});
      one.of_input.zero_point = dice.between(0, 255);
      one.check(dice.toss());
    }
  }

  TEST_CASE("long and wide layers are cut into slices and shares") {
    Case({.inputs = 1100, .outputs = 33}, 7, {1, 1}).check(true);
    Case({.inputs = 8, .outputs = 530}, 7, {1, 1}).check(true);
    Case({.inputs = 12, .outputs = 5}, 310, {1, 1}).check(false);
    Case({16, 16, {3, 3}, {1, 1}, {1, 1}}, 1, {29, 27}).check(false);
  }

  TEST_CASE("the largest products do not saturate, in tiles or where those would wrap around") {
    for (const int inputs : {112, 128}) {
      CAPTURE(inputs);
      Case one({inputs, 16, {3, 3}}, 1, {6, 6});
      one.of_input.zero_point = 0;
      std::ranges::fill(one.bias, 0);
      std::ranges::fill(one.input, 255);
      for (std::int64_t i = 0; i < std::ssize(one.weights); ++i)
        one.weights[i] = static_cast<std::int8_t>(i / one.layer.depth() < 8 ? 127 : -127);
      const Int8Convolution packed(one.layer, InstructionSet::avx2, one.weights, one.scales, one.bias, one.of_input);
      CHECK(packed.takes_tiles == (inputs == 112));
      one.check(false);
    }
  }

  TEST_CASE("the inputs that the tiles' transform enlarges most stay within 16 bits") {
    Case one({16, 16, {3, 3}}, 36, {6, 6});
    constexpr int signs[6][6] = {{1, 0, -1, 0, 1, 0},  {0, -1, -1, 1, 1, 0}, {0, 1, -1, -1, 1, 0},
                                 {0, -1, -1, 1, 1, 0}, {0, 1, -1, -1, 1, 0}, {0, 1, 0, -1, 0, 1}};
    for (std::size_t i = 0; i < one.input.size(); ++i) {
      const std::size_t image = i / 16 / 36;
      one.input[i] = signs[image / 6][i / 16 / 6 % 6] * signs[image % 6][i / 16 % 6] > 0 ? 255 : 0;
    }
    one.check(false);
  }

  TEST_CASE("floats are rounded to bytes, and saturate") {
    const Quantization quantization{0.5F, 10};
    std::vector<float> values{-INFINITY, INFINITY, 1e30F};
    for (int i = -8000; i < 9000; ++i) values.push_back(static_cast<float>(i) / 64);
    std::vector<std::uint8_t> expected;
    expected.reserve(values.size());
    for (const float value : values) expected.push_back(as_byte(value, quantization));
    std::vector<std::uint8_t> found(values.size());
    convert(values, {Format::uint8, quantization}, found.data(), {2, in_turn});
    CHECK(found == expected);
  }
}

}  // namespace
}  // namespace velours::conv
