// Fused layers on a GPU, against LibTorch in float64 on the CPU.
#include <ATen/ops/conv2d.h>
#include <ATen/ops/from_blob.h>

#include "device/torch/torch_call.hpp"
#include "models/torchscript/gpu_layer.hpp"

// LibTorch has a macro of this name too.
#undef CHECK
#include "gpu/gpus.hpp"

namespace velours::test {
namespace {

at::Tensor random_maps(RandomShapes& random, int count, int channels, Size size) {
  std::vector<float> values(size.area() * count * channels);
  std::ranges::generate(values, [&] { return random.real(-1, 1); });
  return model::as_channels_first(
      at::from_blob(values.data(), {count, size.height, size.width, channels}, at::kFloat).clone());
}

/// The largest error, as a part of the largest output.
double error_of(Gpu& gpu, RandomShapes& random, const conv::Layer& shape, int images, Size size, at::ScalarType type) {
  const auto rounded = [&](const at::Tensor& tensor) { return tensor.to(type).to(at::kDouble); };
  model::FusedLayer layer;
  layer.shape = shape;
  layer.bias = random_maps(random, 1, shape.outputs, {1, 1}).flatten();
  const at::Tensor weights = rounded(random_maps(random, shape.outputs, shape.inputs, shape.kernel).div(8));
  const at::Tensor input = rounded(random_maps(random, images, shape.inputs, size));
  // None, a whole one, one that broadcasts, or one with the channels first.
  const int kind = random.integer(0, 3);
  at::Tensor residual =
      rounded(random_maps(random, images, shape.outputs, kind == 2 ? Size{1, 1} : shape.output_size(size)));
  residual = kind == 0 ? residual.mul(0) : kind == 3 ? residual.contiguous() : residual;

  at::Tensor expected = at::conv2d(input, weights, layer.bias.to(at::kDouble), shape.stride.width,
                                   {shape.padding.height, shape.padding.width});
  if (!shape.adds_last) expected += residual;
  if (shape.activation == conv::Activation::relu) expected = expected.relu();
  if (shape.activation == conv::Activation::silu) expected = at::silu(expected);
  if (shape.adds_last) expected += residual;

  const at::Tensor found = inference_call(gpu, [&] {
    const at::TensorOptions there = model::floats_on(gpu).dtype(type);
    const auto added = kind == 0 ? std::nullopt : std::optional(residual.to(there));
    return model::GpuLayer(layer, gpu, weights.to(there)).run(input.to(there), added).cpu();
  });
  REQUIRE(found.sizes() == expected.sizes());
  return found.to(at::kDouble).sub(expected).abs().max().div(expected.abs().max()).item<double>();
}

conv::Layer random_layer(RandomShapes& random, int inputs, int outputs, int kernel, int stride) {
  return {inputs,
          outputs,
          {kernel, kernel},
          {stride, stride},
          {random.integer(0, kernel / 2), random.integer(0, kernel / 2)},
          static_cast<conv::Activation>(random.integer(0, 2)),
          random.integer(0, 1) == 0};
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE("a layer of any kind gives LibTorch's answer, in each type") {
  const std::array<std::pair<at::ScalarType, double>, 3> bounds{
      {{at::kFloat, 1e-5}, {at::kHalf, 3e-3}, {at::kBFloat16, 2e-2}}};
  for_each_gpu_and_seed(90, [&](Gpu& gpu, RandomShapes& random) {
    const auto [type, bound] = bounds.at(random.integer(0, std::getenv("VELOURS_TEST_NO_BF16") != nullptr ? 1 : 2));
    const int outputs = random.integer(1, 5) * (random.integer(0, 3) == 0 ? 3 : 8);
    const conv::Layer shape =
        random_layer(random, random.integer(1, 20), outputs, 2 * random.integer(0, 2) + 1, random.integer(1, 2));
    CHECK(error_of(gpu, random, shape, random.integer(1, 3), {random.integer(5, 12), random.integer(5, 12)}, type) <
          bound);
  });
}

TEST_CASE("tiles give LibTorch's answer, at the edges and in parts too") {
  for_each_gpu_and_seed(20, [](WatchedGpu& gpu, RandomShapes& random) {
    int parts = 0;
    gpu.before_launch = [&](gpu::Kernel& kernel) {
      parts += std::holds_alternative<gpu::GatherOutputs>(kernel.body) ? 1 : 0;
    };
    const conv::Layer shape = random_layer(random, 16 * random.integer(4, 6), random.integer(64, 80), 3, 1);
    CHECK(error_of(gpu, random, shape, random.integer(2, 3), {random.integer(20, 27), random.integer(20, 27)},
                   at::kFloat) < 1e-5);
    CHECK(parts == 1);
  });
  on_each_gpu([](WatchedGpu& gpu) {
    for_each_seed(1, [&](RandomShapes& random) {
      int parts = 0;
      gpu.before_launch = [&](gpu::Kernel& kernel) {
        parts += std::holds_alternative<gpu::GatherOutputs>(kernel.body) ? 1 : 0;
      };
      CHECK(error_of(gpu, random, random_layer(random, 64, 64, 3, 1), 3, {131, 130}, at::kFloat) < 1e-5);
      CHECK(parts > 1);
    });
  });
}

/// Each number, and the floats around the middle between it and the next.
template <class Ours, class Theirs>
int count_conversions_that_differ() {
  const auto theirs = [](int bits) {
    return static_cast<float>(Theirs(static_cast<std::uint16_t>(bits), Theirs::from_bits()));
  };
  const auto differ = [](float a, float b) { return std::isnan(a) ? !std::isnan(b) : a != b; };
  int count = 0;
  for (int bits = 0; bits <= UINT16_MAX; ++bits) {
    count += differ(gpu::widened(Ours{static_cast<std::uint16_t>(bits)}), theirs(bits));
    const float middle = theirs(bits) / 2 + theirs(bits + 1) / 2;
    for (const float value : {theirs(bits), middle, std::nextafter(middle, 0.0F), std::nextafter(middle, 2 * middle),
                              1.001F * theirs(bits)}) {
      Ours stored{};
      gpu::store(stored, value);
      count += differ(theirs(stored.bits), Theirs(value));
    }
  }
  return count;
}

TEST_CASE("the short formats convert as LibTorch's do") {
  CHECK(count_conversions_that_differ<gpu::Fp16, at::Half>() == 0);
  CHECK(count_conversions_that_differ<gpu::Bf16, at::BFloat16>() == 0);
}

TEST_SUITE_END();

}  // namespace
}  // namespace velours::test
