#include "ops/conv/convolution.hpp"

#include <doctest/doctest.h>

#include <bit>

#include "conv/layers.hpp"
#include "ops/conv/task.hpp"

namespace velours::conv {
namespace {

float widened(Bf16 half) { return std::bit_cast<float>(std::uint32_t{half} << 16U); }

/// To 8 bits of mantissa.
Bf16 nearest_bf16(float value) {
  int exponent = 0;
  const float mantissa = std::frexp(value, &exponent);
  return static_cast<Bf16>(std::bit_cast<std::uint32_t>(std::ldexp(std::nearbyint(256 * mantissa), exponent - 8)) >>
                           16U);
}

std::vector<Bf16> as_bf16(const std::vector<float>& values) {
  std::vector<Bf16> halves(values.size());
  std::ranges::transform(values, halves.begin(), nearest_bf16);
  return halves;
}

/// Random weights and inputs, in vectors with no room to spare, so that the sanitizers see any step past them.
struct Case {
  Case(Convolution shape, int image_count, Size image_size, bool with_residual)
      : convolution(shape),
        layer(shape.layer),
        width(panel_width(shape.instruction_set)),
        read(shape.is_depthwise ? 1 : layer.inputs),
        images(image_count),
        size(image_size),
        sides(layer.output_size(size)) {
    const int padded = (layer.outputs + width - 1) / width * width;
    weights = numbers(padded * layer.kernel.area() * read);
    bias = numbers(padded);
    input = numbers(images * size.area() * layer.inputs);
    residual = numbers(with_residual ? images * sides.area() * layer.outputs : 0);
    convolution.weights = weights.data();
    convolution.bias = bias.data();
  }

  std::vector<float> numbers(std::int64_t count) {
    std::vector<float> values(count);
    for (float& value : values) {
      value = std::uniform_real_distribution<float>(-1, 1)(random);
      if (is_bf16()) value = widened(nearest_bf16(value));
    }
    return values;
  }

  [[nodiscard]] bool is_bf16() const { return convolution.instruction_set == InstructionSet::avx512_bf16; }

  [[nodiscard]] std::vector<Bf16> weights_in_pairs() const {
    const std::int64_t depth = layer.depth();
    const std::int64_t pairs = (depth + 1) / 2;
    std::vector<Bf16> paired(2 * pairs * bias.size());
    for (std::int64_t i = 0; i < std::ssize(weights); ++i) {
      const std::int64_t k = i / width % depth;
      paired[((i / width / depth * pairs + k / 2) * width + i % width) * 2 + k % 2] = nearest_bf16(weights[i]);
    }
    return paired;
  }

  template <class Output = float>
  [[nodiscard]] std::vector<Output> run(int threads, int image_count) const {
    std::vector<Output> output(image_count * sides.area() * layer.outputs, std::numeric_limits<Output>::max());
    Operands operands{image_count,
                      size,
                      output.data(),
                      residual.empty() ? nullptr : residual.data(),
                      {static_cast<Format::Type>(sizeof(Output))}};
    if (!is_bf16()) {
      convolve(convolution, input.data(), operands, {threads, in_turn});
      return output;
    }
    const std::vector<Bf16> pairs = weights_in_pairs();
    const std::vector<Bf16> added = as_bf16(residual);
    Convolution paired = convolution;
    if (has_bf16_weights(layer)) paired.weights = pairs.data();
    if (!residual.empty()) operands.residual = added.data();
    operands.residual_format = {Format::bf16};
    convolve(paired, as_bf16(input).data(), operands, {threads, in_turn});
    return output;
  }

  [[nodiscard]] double expected(std::int64_t index) const {
    const std::int64_t channel = index % layer.outputs;
    double sum = bias[channel];
    for_each_tap(layer, size, index / layer.outputs, [&](std::int64_t tap, std::int64_t pixel) {
      const float* values = &input[pixel * layer.inputs + (convolution.is_depthwise ? channel : 0)];
      const float* column = &weights[(channel / width * layer.kernel.area() + tap) * read * width + channel % width];
      for (std::int64_t i = 0; i < read; ++i) sum += double{values[i]} * column[i * width];
    });
    return finished(layer, sum, residual.empty() ? 0 : residual[index]);
  }

  void check() const {
    const std::vector<float> found = run(1, images);
    const double usual = 1 + std::sqrt(static_cast<double>(layer.kernel.area() * read)) / 3;
    const bool rounds_tiles = is_bf16() && suits_tiles(layer) && fills_tiles(layer, size) && has_bf16_weights(layer);
    std::int64_t wrong = 0;
    for (std::int64_t i = 0; i < std::ssize(found); ++i)
      wrong += std::abs(found[i] - expected(i)) < (rounds_tiles ? 0.08 : 2e-5) * usual ? 0 : 1;
    CHECK(wrong == 0);
    CHECK(run(5, images) == found);
    CHECK(run<Bf16>(1, images) == as_bf16(found));
    const std::vector<float> first = run(2, 1);
    CHECK(std::equal(first.begin(), first.end(), found.begin()));
  }

  std::minstd_rand random;
  Convolution convolution;
  Layer layer;
  int width;
  int read;  // the input channels of one output
  int images;
  Size size;
  Size sides;
  std::vector<float> weights, bias, input, residual;
};

/// VNNI adds no such kernel. `avx512_bf16` is run with bf16 inputs.
std::vector<InstructionSet> float_sets(bool with_bf16 = false) {
  std::vector<InstructionSet> sets = instruction_sets();
  std::erase_if(sets, [&](auto set) {
    return set != InstructionSet::avx2 && set != InstructionSet::avx512 &&
           (!with_bf16 || set != InstructionSet::avx512_bf16);
  });
  return sets;
}

void check_with_each_instruction_set(Layer layer, int images, Size size, bool with_residual, bool depthwise = false) {
  for (const InstructionSet set : float_sets(!depthwise)) {
    CAPTURE(set);
    Case({.layer = layer, .instruction_set = set, .is_depthwise = depthwise}, images, size, with_residual).check();
  }
}

TEST_SUITE("convolutions" * doctest::skip(instruction_sets().empty())) {
  TEST_CASE("any shape follows the definition, to the same bits with any threads and neighbours") {
    Dice dice;
    for (int round = 0; round < 60; ++round) {
      CAPTURE(round);
      const Layer layer = dice.layer(round);
      const Size size{dice.between(6, 13), dice.between(6, 13)};
      check_with_each_instruction_set(layer, 1 + round % 2, size, dice.toss());
    }
  }

  TEST_CASE("so does a depthwise layer") {
    Dice dice;
    for (int round = 0; round < 20; ++round) {
      CAPTURE(round);
      Layer layer = dice.layer(round);
      layer.inputs = layer.outputs = depthwise_step * dice.between(1, 6);
      check_with_each_instruction_set(layer, 2, {9, 7}, dice.toss(), true);
    }
  }

  TEST_CASE("long and wide layers are cut into slices and shares") {
    check_with_each_instruction_set({.inputs = 700, .outputs = 530, .activation = Activation::relu}, 7, {1, 1}, true);
    check_with_each_instruction_set({.inputs = 300, .outputs = 5}, 310, {1, 1}, false);
    check_with_each_instruction_set({16, 16, {3, 3}, {1, 1}, {1, 1}}, 1, {41, 37}, false);
    check_with_each_instruction_set({16, 16, {3, 3}, {1, 1}, {1, 1}}, 2, {3, 2}, true);
    check_with_each_instruction_set({256, 33, {3, 3}, {1, 1}, {1, 1}}, 1, {6, 5}, true);
    check_with_each_instruction_set({256, 16, {3, 3}, {1, 1}, {1, 1}}, 1, {2, 2}, false);
  }

  TEST_CASE("SiLU is right to rounding, also far from zero") {
    for (const InstructionSet set : float_sets()) {
      Case one({{.inputs = 1, .outputs = 1, .activation = Activation::silu}, set}, 2001, {1, 1}, false);
      one.weights[0] = 1;
      one.bias[0] = 0;
      for (int i = 0; i < one.images; ++i) one.input[i] = std::sinh(static_cast<float>(i - 1000) / 100);
      const std::vector<float> found = one.run(1, one.images);
      int wrong = 0;
      for (int i = 0; i < one.images; ++i)
        wrong += std::abs(found[i] - one.expected(i)) <= 1e-8 + 1e-6 * std::abs(one.expected(i)) ? 0 : 1;
      CHECK(wrong == 0);
    }
  }

  TEST_CASE("no NaN is rounded to a number in bf16") {
    const std::vector values{NAN, std::bit_cast<float>(0x7FFF'FFFFU), std::bit_cast<float>(0xFFFF'FFFFU)};
    std::vector<Bf16> halves(values.size());
    convert(values, {Format::bf16}, halves.data(), {1, in_turn});
    for (const Bf16 half : halves) CHECK(std::isnan(widened(half)));
  }

  TEST_CASE("a NaN is not lost in an activation") {
    for (const Activation activation : {Activation::relu, Activation::silu}) {
      for (const int outputs : {3, 32}) {
        for (const InstructionSet set : float_sets()) {
          Case one({{.inputs = 4, .outputs = outputs, .activation = activation}, set}, 1, {1, 1}, false);
          one.input[2] = NAN;
          CHECK(std::isnan(one.run(1, 1).back()));
        }
      }
    }
  }
}

}  // namespace
}  // namespace velours::conv
