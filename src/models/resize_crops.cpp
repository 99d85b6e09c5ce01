#include "models/resize_crops.hpp"

#include <ATen/ops/_upsample_bicubic2d_aa.h>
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
at::Tensor resized_bytes(const Image& image, Size size, bool is_bicubic = false) {
  const auto [width, height] = image.size();
  const at::Tensor view = at::from_blob(const_cast<std::uint8_t*>(image.row(0)), {1, height, width, Image::channels},
                                        {height * image.stride(), image.stride(), Image::channels, 1}, at::kByte);
  const at::Tensor bytes = as_channels_first(view.contiguous());
  const std::array<std::int64_t, 2> sides{size.height, size.width};
  return to_channels_last(is_bicubic ? at::_upsample_bicubic2d_aa(bytes, sides, /*align_corners=*/false)
                                     : at::_upsample_bilinear2d_aa(bytes, sides, /*align_corners=*/false))
      .contiguous();
}

at::Tensor centre_bytes(const Image& image, int side, CentreCrop how) {
  // The ends of a sliver are cut off anyway, and would be huge once resized.
  constexpr int longest_ratio = 8;
  const Size whole = image.size();
  const int short_side = std::min(whole.width, whole.height);
  const auto margin = [&](int length) { return std::max(length - longest_ratio * short_side, 0) / 2; };
  const Rect kept{margin(whole.width), margin(whole.height), whole.width - margin(whole.width),
                  whole.height - margin(whole.height)};

  const auto scaled = [&](int length) {
    return static_cast<int>(std::floor(side / how.fraction) * length / short_side);
  };
  const Size size{scaled(kept.width()), scaled(kept.height())};
  const auto start = [&](int length) { return std::lrint((length - side) / 2.0); };
  return resized_bytes(image.view(kept), size, how.is_bicubic)
      .narrow(1, start(size.height), side)
      .narrow(2, start(size.width), side)
      .contiguous();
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

at::Tensor centre_crops(Gpu* gpu, const Photo& photo, std::span<const Crop> crops, int side, CentreCrop how,
                        const Normaliser& normalise) {
  std::vector<at::Tensor> bytes;
  for (const Crop& crop : crops) bytes.push_back(centre_bytes(crop_pixels(photo.pixels(), crop), side, how));
  const at::Tensor floats = normalised(bytes, {side, side}, normalise);
  return gpu != nullptr ? floats.to(floats_on(*gpu)) : floats;
}

at::Tensor resize_crops(std::span<const Image> images, Size size, const Normaliser& normalise) {
  std::vector<at::Tensor> bytes;
  for (const Image& image : images) bytes.push_back(resized_bytes(image, size));
  return normalised(bytes, size, normalise);
}

}  // namespace velours::model
