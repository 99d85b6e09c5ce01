#include "models/torchscript/fused_layer.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/zeros.h>
#include <torch/library.h>

#include "models/interface/tensors.hpp"
#include "ops/conv/convolution.hpp"
#include "ops/parallel.hpp"

namespace velours::model {
namespace {

std::int64_t panels_for(std::int64_t outputs) { return (outputs + conv::panel_width() - 1) / conv::panel_width(); }

Size size_of(at::IntArrayRef sides) { return {static_cast<int>(sides.back()), static_cast<int>(sides.front())}; }

/// The answer's shape, with the channels last. Empty if the kernels cannot take this input.
std::vector<std::int64_t> output_shape(const conv::Convolution& layer, const at::Tensor& input, bool is_linear) {
  if (!input.is_cpu() || input.dtype() != at::kFloat || input.layout() != at::kStrided || input.numel() == 0) return {};
  if (is_linear) {
    if (input.dim() == 0 || input.size(-1) != layer.inputs) return {};
    std::vector<std::int64_t> shape = input.sizes().vec();
    shape.back() = layer.outputs;
    return shape;
  }
  if (input.dim() != 4 || input.size(1) != layer.inputs) return {};
  const Size size{extent(input, 3), extent(input, 2)};
  if (size.width + 2 * layer.padding.width < layer.kernel.width ||
      size.height + 2 * layer.padding.height < layer.kernel.height)
    return {};
  return {input.size(0), layer.output_size(size).height, layer.output_size(size).width, layer.outputs};
}

/// What the kernels cannot take goes to LibTorch, which also has the words for a wrong input.
at::Tensor fused_layer(const at::Tensor& input, const at::Tensor& weights, const at::Tensor& bias,
                       const std::optional<at::Tensor>& residual, std::int64_t outputs, at::IntArrayRef stride,
                       at::IntArrayRef padding, bool relu, bool adds_in_place) {
  const bool is_linear = stride.empty();
  conv::Convolution layer{weights.const_data_ptr<float>(), bias.const_data_ptr<float>(), extent(weights, -2),
                          static_cast<int>(outputs)};
  if (!is_linear) {
    layer.kernel = {extent(weights, 2), extent(weights, 1)};
    layer.stride = size_of(stride);
    layer.padding = size_of(padding);
  }
  const auto channels_last = [&](const at::Tensor& tensor) {
    return is_linear || tensor.dim() != 4 ? tensor : to_channels_last(tensor);
  };
  const auto finished = [&](const at::Tensor& plain_output) {
    const at::Tensor sum = !residual       ? plain_output
                           : adds_in_place ? plain_output.add_(*residual)
                                           : plain_output.add(*residual);
    return relu ? sum.relu_() : sum;
  };

  const std::vector<std::int64_t> shape = output_shape(layer, input, is_linear);
  if (shape.empty()) {
    const at::Tensor own_weights = unpack_weights(weights, outputs);
    const at::Tensor own_bias = bias.narrow(0, 0, outputs);
    return finished(is_linear ? at::linear(input, own_weights, own_bias)
                              : at::conv2d(input, own_weights, own_bias, stride, padding));
  }

  const at::Tensor pixels = channels_last(input).contiguous();
  const at::Tensor output = at::empty(shape, at::kFloat);
  const bool adds = residual && residual->dtype() == at::kFloat && channels_last(*residual).sizes() == output.sizes();
  const at::Tensor added = adds ? channels_last(*residual).contiguous() : at::Tensor();
  const bool does_all = adds || !residual;
  layer.relu = relu && does_all;
  const Size size = is_linear ? Size{1, 1} : Size{extent(pixels, 2), extent(pixels, 1)};
  conv::convolve(layer,
                 {pixels.numel() / layer.inputs / size.area(), size, pixels.const_data_ptr<float>(),
                  adds ? added.const_data_ptr<float>() : nullptr, output.mutable_data_ptr<float>()},
                 {at::get_num_threads(), in_parallel});
  const at::Tensor answer = is_linear ? output : as_channels_first(output);
  return does_all ? answer : finished(answer);
}

}  // namespace

const char* fused_layer_name() {
  static constexpr const char* name = "velours::fused_layer";
  static const torch::Library registration = [] {
    torch::Library library(torch::Library::FRAGMENT, "velours", std::nullopt, "velours", 0);
    library.def(
        "fused_layer(Tensor input, Tensor weights, Tensor bias, Tensor? residual, int outputs, int[] stride, int[] "
        "padding, bool relu, bool adds_in_place) -> Tensor",
        fused_layer);
    return library;
  }();
  return name;
}

at::Tensor pack_weights(const at::Tensor& weights) {
  const at::Tensor rows = weights.dim() == 4 ? to_channels_last(weights) : weights;
  const std::int64_t width = conv::panel_width();
  std::vector<std::int64_t> shape = rows.sizes().vec();
  shape.front() = panels_for(weights.size(0));
  shape.push_back(width);
  at::Tensor packed = at::empty(shape, weights.options());
  const std::int64_t whole = weights.size(0) / width;
  if (whole > 0)
    packed.narrow(0, 0, whole).copy_(rows.narrow(0, 0, whole * width).unflatten(0, {whole, width}).movedim(1, -1));
  if (const std::int64_t left = weights.size(0) % width; left > 0) {
    packed[whole].zero_().narrow(-1, 0, left).copy_(rows.narrow(0, whole * width, left).movedim(0, -1));
  }
  return packed;
}

at::Tensor unpack_weights(const at::Tensor& packed, std::int64_t outputs) {
  const at::Tensor rows = packed.movedim(-1, 1).flatten(0, 1).narrow(0, 0, outputs).contiguous();
  return rows.dim() == 4 ? as_channels_first(rows) : rows;
}

at::Tensor pad_bias(const at::Tensor& bias, std::int64_t outputs) {
  at::Tensor padded = at::zeros({panels_for(outputs) * conv::panel_width()}, at::kFloat);
  if (bias.defined()) padded.narrow(0, 0, outputs).copy_(bias);
  return padded;
}

}  // namespace velours::model
