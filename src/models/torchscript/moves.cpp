#include "models/torchscript/moves.hpp"

#include <ATen/ops/cat.h>
#include <torch/library.h>

#include "device/torch/arena_tensor.hpp"
#include "models/interface/tensors.hpp"
#include "ops/conv/max_pool.hpp"
#include "ops/conv/task.hpp"
#include "ops/parallel.hpp"

namespace velours::model {
namespace {

bool has_whole_pixels(const at::Tensor& pixels) {
  return pixels.is_cpu() && !pixels.is_quantized() && pixels.layout() == at::kStrided && pixels.dim() == 4 &&
         pixels.stride(3) == 1;
}

/// The parts are N×H×W×C, with whole pixels, and differ only in their channels.
at::Tensor side_by_side(std::span<const at::Tensor> parts) {
  std::vector<std::int64_t> sizes = parts.front().sizes().vec();
  for (const at::Tensor& part : parts.subspan(1)) sizes[3] += part.size(3);
  at::Tensor whole = arena_tensor(sizes, parts.front().scalar_type());
  const std::int64_t value = whole.element_size();
  in_parallel(static_cast<int>(sizes[0] * sizes[1]), [&](int begin, int end) {
    for (int row = begin; row < end; ++row) {
      std::byte* to = static_cast<std::byte*>(whole.mutable_data_ptr()) + row * sizes[2] * sizes[3] * value;
      for (const at::Tensor& part : parts) {
        const std::byte* from = static_cast<const std::byte*>(part.const_data_ptr()) +
                                (row / sizes[1] * part.stride(0) + row % sizes[1] * part.stride(1)) * value;
        const std::int64_t length = part.size(3) * value;
        const std::int64_t step = part.stride(2) * value;
        for (std::int64_t x = 0; x < sizes[2]; ++x) std::copy_n(from + x * step, length, to + x * sizes[3] * value);
        to += length;
      }
    }
  });
  return whole;
}

/// N×C×L floats that lie channels last, as a flattened feature map does.
bool is_flattened(const at::Tensor& map) {
  return map.is_cpu() && map.dtype() == at::kFloat && map.layout() == at::kStrided && map.dim() == 3 &&
         map.stride(1) == 1 && map.stride(2) == map.size(1);
}

/// Joins flattened maps into a contiguous N×C×L, in blocks of pixels that stay in the cache while they are transposed.
at::Tensor along_pixels(at::TensorList maps) {
  constexpr std::int64_t block = 64;
  const std::int64_t channels = maps.front().size(1);
  std::int64_t length = 0;
  for (const at::Tensor& map : maps) length += map.size(2);
  at::Tensor whole = arena_tensor({maps.front().size(0), channels, length}, at::kFloat);
  float* to = whole.mutable_data_ptr<float>();
  for (const at::Tensor& map : maps) {
    const float* from = map.const_data_ptr<float>();
    const std::int64_t pixels = map.size(2);
    const std::int64_t blocks = conv::divided_up(pixels, block);
    in_parallel(static_cast<int>(map.size(0) * blocks), [&](int begin, int end) {
      for (int task = begin; task < end; ++task) {
        const std::int64_t image = task / blocks;
        const std::int64_t first = task % blocks * block;
        const std::int64_t count = std::min(block, pixels - first);
        const float* source = from + image * map.stride(0) + first * channels;
        float* target = to + image * channels * length + first;
        for (std::int64_t channel = 0; channel < channels; ++channel) {
          for (std::int64_t i = 0; i < count; ++i) target[channel * length + i] = source[i * channels + channel];
        }
      }
    });
    to += pixels;
  }
  return whole;
}

at::Tensor concatenate(at::TensorList maps, std::int64_t dimension) {
  const auto is_like_the_first = [&](const at::Tensor& map) {
    return is_flattened(map) && map.sizes().slice(0, 2) == maps.front().sizes().slice(0, 2);
  };
  if ((dimension == 2 || dimension == -1) && !maps.empty() && std::ranges::all_of(maps, is_like_the_first))
    return along_pixels(maps);

  std::vector<at::Tensor> parts;
  for (const at::Tensor& map : maps) {
    if (dimension != 1 || map.suggest_memory_format() != at::MemoryFormat::ChannelsLast) break;
    const at::Tensor& pixels = parts.emplace_back(to_channels_last(map));
    const bool fits = has_whole_pixels(pixels) && pixels.dtype() == parts.front().dtype() &&
                      pixels.sizes().slice(0, 3) == parts.front().sizes().slice(0, 3);
    if (!fits) break;
    if (parts.size() == maps.size()) return as_channels_first(side_by_side(parts));
  }
  return at::cat(maps, dimension);
}

at::Tensor depth_to_space(const at::Tensor& input, std::int64_t rows, std::int64_t columns) {
  const at::Tensor blocks = to_channels_last(input).unflatten(3, {rows, input.size(1) / rows});
  return as_channels_first(blocks.transpose(2, 3).reshape(
      {input.size(0), input.size(2) * rows, input.size(3) * columns, input.size(1) / rows / columns}));
}

/// LibTorch's own refuses bytes with the channels last, on all but tiny images.
at::Tensor max_pool_bytes(const at::Tensor& input, at::IntArrayRef kernel, at::IntArrayRef stride,
                          at::IntArrayRef padding) {
  const at::Tensor pixels = to_channels_last(input).contiguous();
  const int channels = extent(pixels, 3);
  const conv::Layer layer{channels, channels, size_of(kernel), size_of(stride), size_of(padding)};
  const Size size{extent(pixels, 2), extent(pixels, 1)};
  if (!layer.fits(size)) throw Error("a pooling layer's input is smaller than its kernel");
  const Size sides = layer.output_size(size);
  const at::Tensor output = arena_tensor({pixels.size(0), sides.height, sides.width, channels}, at::kByte);
  conv::max_pool(layer, pixels.const_data_ptr<std::uint8_t>(), {pixels.size(0), size, output.mutable_data_ptr()},
                 {thread_count(), in_parallel});
  return as_channels_first(output);
}

}  // namespace

const Moves& moves() {
  static const torch::Library registration = [] {
    torch::Library library(torch::Library::FRAGMENT, "velours", std::nullopt, "velours", 0);
    library.def("concatenate(Tensor[] maps, int dimension) -> Tensor", concatenate);
    library.def("depth_to_space(Tensor(a) input, int rows, int columns) -> Tensor(a)", depth_to_space);
    library.def("max_pool_bytes(Tensor input, int[] kernel, int[] stride, int[] padding) -> Tensor", max_pool_bytes);
    return library;
  }();
  static const Moves symbols{c10::Symbol::fromQualString("velours::concatenate"),
                             c10::Symbol::fromQualString("velours::depth_to_space"),
                             c10::Symbol::fromQualString("velours::max_pool_bytes")};
  return symbols;
}

at::Tensor dense(const at::Tensor& pixels) {
  return !pixels.is_contiguous() && has_whole_pixels(pixels) ? side_by_side({&pixels, 1}) : pixels.contiguous();
}

}  // namespace velours::model
