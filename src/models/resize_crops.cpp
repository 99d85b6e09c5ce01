#include "models/resize_crops.hpp"

#include <ATen/ops/_upsample_bilinear2d_aa.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include "device/gpu/pixels.hpp"
#include "device/torch/arena_tensor.hpp"
#include "models/interface/tensors.hpp"
#include "ops/parallel.hpp"

namespace velours::model {
namespace {

/// 1×H×W×C, and contiguous.
at::Tensor resized_bytes(const Image& image, Size size) {
  const auto [width, height] = image.size();
  const at::Tensor view = at::from_blob(const_cast<std::uint8_t*>(image.row(0)), {1, height, width, Image::channels},
                                        {height * image.stride(), image.stride(), Image::channels, 1}, at::kByte);
  const at::Tensor resized = at::_upsample_bilinear2d_aa(as_channels_first(view.contiguous()),
                                                         {size.height, size.width}, /*align_corners=*/false);
  return to_channels_last(resized).contiguous();
}

at::Tensor normalised(const std::vector<at::Tensor>& crops, Size size, const Normaliser& normalise) {
  float values[Image::channels][256];
  for (int c = 0; c < Image::channels; ++c) {
    for (int byte = 0; byte < 256; ++byte) values[c][byte] = normalise(static_cast<float>(byte), c);
  }
  const at::Tensor floats = arena_tensor({std::ssize(crops), size.height, size.width, Image::channels}, at::kFloat);
  float* const first = floats.mutable_data_ptr<float>();
  in_parallel(static_cast<int>(crops.size()), [&](int begin, int end) {
    float* out = first + begin * size.area() * Image::channels;
    for (int crop = begin; crop < end; ++crop) {
      const auto* bytes = crops[crop].const_data_ptr<std::uint8_t>();
      for (std::int64_t pixel = 0; pixel < size.area(); ++pixel) {
        for (const auto& of_channel : values) *out++ = of_channel[*bytes++];
      }
    }
  });
  return as_channels_first(floats);
}

}  // namespace

at::Tensor resize_crops(Gpu* gpu, const Photo& photo, std::span<const Crop> crops, Size size,
                        const Normaliser& normalise) {
  if (gpu != nullptr) {
    const at::Tensor out = at::empty({std::ssize(crops), size.height, size.width, Image::channels}, floats_on(*gpu));
    gpu::resize_crops(*gpu, photo, crops, size, normalise, out.mutable_data_ptr<float>());
    return as_channels_first(out);
  }
  std::vector<at::Tensor> bytes;
  for (const Crop& crop : crops) bytes.push_back(resized_bytes(crop_pixels(photo.pixels(), crop), size));
  return normalised(bytes, size, normalise);
}

at::Tensor resize_crops(std::span<const Image> images, Size size, const Normaliser& normalise) {
  std::vector<at::Tensor> bytes;
  for (const Image& image : images) bytes.push_back(resized_bytes(image, size));
  return normalised(bytes, size, normalise);
}

}  // namespace velours::model
