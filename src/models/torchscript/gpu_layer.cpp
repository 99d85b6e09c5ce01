#include "models/torchscript/gpu_layer.hpp"

#include <ATen/ops/_convolution.h>
#include <ATen/ops/bmm.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/linear.h>

#include "device/gpu/kernels/kernel.hpp"
#include "models/interface/tensors.hpp"
#include "ops/conv/task.hpp"

namespace velours::model {
namespace {

constexpr std::int64_t planes = conv::points * conv::points;

// Below these, tiles save less than their further launches cost.
constexpr int least_channels = 64;
constexpr int least_pixels = 200;
/// How many floats the planes of any layer may take.
constexpr std::int64_t least_room = 6'000'000;

template <class Number>
void launch_finish(Gpu& gpu, gpu::Epilogue epilogue, const at::Tensor& sums, const void* residual) {
  using Packet = gpu::Packet<Number>;
  gpu::launch(
      gpu,
      gpu::FinishLayer<Number>{epilogue, static_cast<unsigned>(sums.size(-1) / Packet::size),
                               static_cast<const Packet*>(residual), static_cast<Packet*>(sums.mutable_data_ptr())},
      sums.numel() / Packet::size);
}

}  // namespace

GpuLayer::GpuLayer(const FusedLayer& layer, Gpu& gpu, at::Tensor weights)
    : Layer(layer),
      gpu_(gpu),
      weights_(std::move(weights)),
      bias_(layer.bias.narrow(0, 0, shape.outputs).to(weights_.device())) {
  if (shape.is_matrix() && !is_depthwise) matrix_ = weights_.flatten(1).t();
}

at::Tensor GpuLayer::run(const at::Tensor& input, const std::optional<at::Tensor>& residual) const {
  return pays_in_tiles(input) ? run_in_tiles(input, residual) : finish(sums_of(input), residual);
}

at::Tensor GpuLayer::sums_of(const at::Tensor& input) const {
  if (is_linear) return at::linear(input, weights_);
  if (matrix_.defined() && input.dim() == 4 && input.size(1) == shape.inputs) {
    const at::Tensor product = channels_last(input).reshape({-1, shape.inputs}).mm(matrix_);
    return channels_first(product.view({input.size(0), input.size(2), input.size(3), shape.outputs}));
  }
  return at::_convolution(input, weights_, {}, {shape.stride.height, shape.stride.width},
                          {shape.padding.height, shape.padding.width}, {1, 1}, /*transposed=*/false, {0, 0},
                          is_depthwise ? shape.inputs : 1, /*benchmark=*/false, /*deterministic=*/true,
                          /*cudnn_enabled=*/true, /*allow_tf32=*/false);
}

bool GpuLayer::suits_kernels(const at::Tensor& pixels) const {
  constexpr std::int64_t packet = sizeof(gpu::Packet<float>);
  return pixels.device() == weights_.device() && pixels.dtype() == weights_.dtype() && pixels.is_contiguous() &&
         pixels.dim() > 0 && pixels.numel() <= UINT_MAX && pixels.size(-1) * pixels.element_size() % packet == 0 &&
         reinterpret_cast<std::uintptr_t>(pixels.const_data_ptr()) % packet == 0;
}

at::Tensor GpuLayer::finish(at::Tensor sums, const std::optional<at::Tensor>& residual) const {
  const bool is_lone_image = !is_linear && sums.dim() != 4;
  const at::Tensor pixels = channels_last(sums);
  const bool takes_residual =
      !residual || (residual->sizes() == sums.sizes() && suits_kernels(channels_last(*residual)));
  if (is_lone_image || !takes_residual || !suits_kernels(pixels))
    return finish_by_libtorch(sums.add_(is_linear ? bias_ : bias_.view({-1, 1, 1})), residual);

  const auto launch = sums.dtype() == at::kFloat  ? launch_finish<float>
                      : sums.dtype() == at::kHalf ? launch_finish<gpu::Fp16>
                                                  : launch_finish<gpu::Bf16>;
  launch(gpu_, {values_of(bias_).data(), shape.activation, shape.adds_last}, pixels,
         residual ? residual->const_data_ptr() : nullptr);
  return sums;
}

bool GpuLayer::pays_in_tiles(const at::Tensor& input) const {
  if (weights_.dtype() != at::kFloat || is_depthwise || !conv::suits_tiles(shape)) return false;
  if (input.dim() != 4 || input.size(1) != shape.inputs || !suits_kernels(channels_last(input))) return false;
  const Size size{extent(input, 3), extent(input, 2)};
  return shape.fits(size) && conv::fills_tiles(shape, size) &&
         std::min(shape.inputs, shape.outputs) >= least_channels &&
         input.size(0) * shape.output_size(size).area() >= least_pixels;
}

at::Tensor GpuLayer::run_in_tiles(const at::Tensor& input, const std::optional<at::Tensor>& residual) const {
  const Size size{extent(input, 3), extent(input, 2)};
  const Size sides = shape.output_size(size);
  const at::Tensor output = at::empty({input.size(0), sides.height, sides.width, shape.outputs}, input.options());
  const bool does_all = !residual || (channels_last(*residual).sizes() == output.sizes() && residual->dim() == 4 &&
                                      suits_kernels(channels_last(*residual)));
  const gpu::Epilogue epilogue{values_of(bias_).data(), does_all ? shape.activation : conv::Activation::none,
                               shape.adds_last};
  const float* added = does_all && residual ? residual->const_data_ptr<float>() : nullptr;

  // Spreading the weights for each call spares the GPU four times their memory.
  const auto inputs = static_cast<unsigned>(shape.inputs);
  const auto outputs = static_cast<unsigned>(shape.outputs);
  const at::Tensor weights = at::empty({planes, outputs, inputs}, input.options());
  gpu::launch(gpu_,
              gpu::SpreadWeights{weights_.const_data_ptr<float>(), inputs, outputs, weights.mutable_data_ptr<float>()},
              weights.numel() / planes);

  // The planes are several times as large as the output, so a large one is made in parts.
  gpu::TileRange tiles{static_cast<unsigned>(conv::divided_up(sides.width, conv::tile_side)),
                       static_cast<unsigned>(conv::divided_up(sides.height, conv::tile_side)), 0, 0};
  const std::int64_t all = input.size(0) * tiles.rows * tiles.columns;
  const std::int64_t room = std::max<std::int64_t>(output.numel(), least_room);
  const std::int64_t at_a_time = conv::divided_up(all, conv::divided_up(planes * all * (inputs + outputs), room));
  for (; tiles.first < all; tiles.first += tiles.count) {
    tiles.count = static_cast<unsigned>(std::min(at_a_time, all - tiles.first));
    const at::Tensor spread = at::empty({planes, tiles.count, inputs}, input.options());
    gpu::launch(gpu_,
                gpu::SpreadInputs{input.const_data_ptr<float>(), size, shape.padding, inputs, tiles,
                                  spread.mutable_data_ptr<float>()},
                spread.numel() / planes);
    const at::Tensor products = at::bmm(spread, weights.transpose(1, 2));
    gpu::launch(gpu_,
                gpu::GatherOutputs{products.const_data_ptr<float>(), sides, outputs, tiles, epilogue, added,
                                   output.mutable_data_ptr<float>()},
                products.numel() / planes);
  }
  return does_all ? channels_first(output) : finish_by_libtorch(channels_first(output), residual);
}

}  // namespace velours::model
