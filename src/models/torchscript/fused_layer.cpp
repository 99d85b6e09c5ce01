#include "models/torchscript/fused_layer.hpp"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/zeros.h>
#include <fmt/ranges.h>

#include "device/torch/arena_tensor.hpp"
#include "models/interface/tensors.hpp"
#include "models/torchscript/moves.hpp"
#include "ops/conv/convolution.hpp"
#include "ops/conv/task.hpp"
#include "ops/parallel.hpp"

namespace velours::model {
namespace {

conv::InstructionSet fastest_set() { return conv::instruction_sets().back(); }

conv::Threads threads() { return {thread_count(), in_parallel}; }

/// The answer's shape, with the channels last. Empty if the kernels cannot take this input.
std::vector<std::int64_t> output_shape(const FusedLayer& fused, const at::Tensor& input) {
  const conv::Layer& layer = fused.shape;
  const bool has_its_type = input.dtype() == at::kFloat || input.dtype() == scalar_type(fused.input_format);
  if (!input.is_cpu() || !has_its_type || input.layout() != at::kStrided) return {};
  if (fused.is_linear) {
    if (input.dim() == 0 || input.size(-1) != layer.inputs) return {};
    std::vector<std::int64_t> shape = input.sizes().vec();
    shape.back() = layer.outputs;
    return shape;
  }
  if (input.dim() != 4 || input.size(1) != layer.inputs) return {};
  const Size size{extent(input, 3), extent(input, 2)};
  if (!layer.fits(size)) return {};
  return {input.size(0), layer.output_size(size).height, layer.output_size(size).width, layer.outputs};
}

/// `contiguous` is float32, or in that format already.
at::Tensor in_format(const at::Tensor& contiguous, conv::Format format) {
  if (contiguous.dtype() == scalar_type(format)) return contiguous;
  at::Tensor converted = arena_tensor(contiguous.sizes(), scalar_type(format));
  conv::convert(values_of(contiguous), format, converted.mutable_data_ptr(), threads());
  return converted;
}

/// The sums, in LibTorch. That also has the words for a wrong input.
at::Tensor sums_by_libtorch(const FusedLayer& fused, const at::Tensor& input) {
  if (fused.int8) throw Error(fmt::format("an int8 layer cannot take the shape [{}]", fmt::join(input.sizes(), ", ")));
  if (fused.is_linear) return at::linear(input, fused.plain_weights(), fused.plain_bias());
  const conv::Layer& layer = fused.shape;
  return at::conv2d(input, fused.plain_weights(), fused.plain_bias(), {layer.stride.height, layer.stride.width},
                    {layer.padding.height, layer.padding.width}, 1, fused.is_depthwise ? layer.inputs : 1);
}

/// Layer::finish_by_libtorch, with the residual and the output in the layer's formats.
at::Tensor finish_in_formats(const FusedLayer& fused, at::Tensor value, std::optional<at::Tensor> residual) {
  if (const auto [type, quantization] = fused.residual_format; type != conv::Format::float32 && residual)
    residual = residual->to(at::kFloat).sub_(quantization.zero_point).mul_(quantization.scale);
  value = fused.finish_by_libtorch(value, residual);
  if (fused.output_format.type == conv::Format::float32) return value;
  return fused.channels_first(in_format(plain(fused.channels_last(value)), fused.output_format));
}

Range range_of(const at::Tensor& values) {
  const auto [low, high] = values.aminmax();
  return {low.item<float>(), high.item<float>()};
}

void report(Observer& observer, const FusedLayer& fused, const at::Tensor& input, const at::Tensor& residual) {
  Observer::Model& model = observer.models[fused.name.file];
  const auto [seen, is_new] = model.insert({{fused.name.network, fused.name.number}, {.order = model.size()}});
  LayerCalibration& calibration = seen->second.calibration;
  if (is_new) calibration.weight_norm = norm_of(fused.plain_weights());
  calibration.input = calibration.input.with(range_of(input));
  if (residual.defined()) calibration.residual = calibration.residual.value_or(Range()).with(range_of(residual));
}

}  // namespace

at::Tensor FusedLayer::run(const at::Tensor& input, const std::optional<at::Tensor>& residual) const {
  const std::vector<std::int64_t> sizes = output_shape(*this, input);
  if (sizes.empty()) return finish_in_formats(*this, sums_by_libtorch(*this, input), residual);

  const bool does_all =
      !residual || (residual->dtype() == scalar_type(residual_format) && channels_last(*residual).sizes() == sizes);
  const at::Tensor pixels = in_format(dense(channels_last(input)), input_format);
  const at::Tensor added = does_all && residual ? dense(channels_last(*residual)) : at::Tensor();
  const conv::Format format = does_all ? output_format : conv::Format();
  const at::Tensor output = arena_tensor(sizes, scalar_type(format));
  const Size size = is_linear ? Size{1, 1} : Size{extent(pixels, 2), extent(pixels, 1)};
  const conv::Operands operands{pixels.numel() / shape.inputs / size.area(),
                                size,
                                output.mutable_data_ptr(),
                                added.defined() ? added.const_data_ptr() : nullptr,
                                format,
                                residual_format,
                                /*activates=*/does_all};
  if (int8) {
    conv::convolve(*int8, pixels.const_data_ptr<std::uint8_t>(), operands, threads());
  } else {
    const conv::Convolution convolution{shape, fastest_set(), weights.const_data_ptr(), bias.const_data_ptr<float>(),
                                        is_depthwise};
    if (input_format.type == conv::Format::bf16) {
      conv::convolve(convolution, static_cast<const conv::Bf16*>(pixels.const_data_ptr()), operands, threads());
    } else {
      conv::convolve(convolution, pixels.const_data_ptr<float>(), operands, threads());
    }
  }
  if (!does_all) return finish_in_formats(*this, channels_first(output), residual);

  Observer* observer = Observer::of_this_thread();
  if (observer != nullptr && may_be_short && output.numel() > 0) report(*observer, *this, pixels, added);
  return channels_first(output);
}

void FusedLayer::pack(at::Tensor packed) {
  weights = std::move(packed);
  const at::Tensor padded = at::zeros({weights.size(0) * weights.size(2)}, at::kFloat);
  if (bias.defined()) padded.narrow(0, 0, shape.outputs).copy_(bias);
  bias = padded;
}

void FusedLayer::quantize() {
  const at::Tensor rows = channels_last(weights).flatten(1);
  const auto [least, most] = rows.aminmax(1);
  const at::Tensor scales = most.maximum(least.neg()).clamp_min(1e-20).div(127);
  const at::Tensor bytes = rows.div(scales.unsqueeze(1)).round_().to(at::kChar).contiguous();
  const at::Tensor whole_bias = bias.defined() ? plain(bias) : at::zeros({shape.outputs}, at::kFloat);
  expect_finite(values_of(whole_bias));
  int8.emplace(shape, fastest_set(), std::span(bytes.const_data_ptr<std::int8_t>(), bytes.numel()), values_of(scales),
               values_of(whole_bias), input_format.quantization);
  weights = bias = at::Tensor();
}

at::Tensor FusedLayer::plain_weights() const {
  const std::int64_t read = is_depthwise ? 1 : shape.inputs;
  const at::Tensor rows = weights.transpose(1, 2).flatten(0, 1).flatten(1).narrow(0, 0, shape.outputs);
  const at::Tensor values = plain(rows.narrow(1, 0, shape.kernel.area() * read));
  return is_linear ? values : as_channels_first(values.view({-1, shape.kernel.height, shape.kernel.width, read}));
}

at::Tensor FusedLayer::plain_bias() const {
  return bias.any().item<bool>() ? bias.narrow(0, 0, shape.outputs).clone() : at::Tensor();
}

/// By panel, group of inputs, output channel within the panel, and input within the group.
at::Tensor FusedLayer::packed_weights() const {
  const bool in_pairs = input_format.type == conv::Format::bf16 && conv::has_bf16_weights(shape);
  at::Tensor rows = channels_last(weights).flatten(1);
  if (in_pairs && rows.size(1) % 2 == 1) rows = at::constant_pad_nd(rows, {0, 1});
  rows = rows.unflatten(1, {-1, in_pairs ? 2 : 1});
  const std::int64_t width = conv::panel_width(fastest_set());
  const at::Tensor packed = at::empty({conv::divided_up(shape.outputs, width), rows.size(1), width, rows.size(2)},
                                      in_pairs ? at::kBFloat16 : at::kFloat);
  const std::int64_t whole = shape.outputs / width;
  if (whole > 0)
    packed.narrow(0, 0, whole).copy_(rows.narrow(0, 0, whole * width).unflatten(0, {whole, width}).transpose(1, 2));
  if (const std::int64_t left = shape.outputs % width; left > 0)
    packed[whole].zero_().narrow(1, 0, left).copy_(rows.narrow(0, whole * width, left).transpose(0, 1));
  return packed;
}

double norm_of(const at::Tensor& weights) {
  return weights.flatten(1).norm(2, 1).to(at::kDouble).norm().item<double>();
}

}  // namespace velours::model
