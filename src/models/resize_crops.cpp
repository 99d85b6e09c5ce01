#include "models/resize_crops.hpp"

#include <ATen/ops/_upsample_bilinear2d_aa.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/tensor.h>

#include "device/gpu/pixels.hpp"
#include "models/interface/tensors.hpp"

namespace velours::model {
namespace {

at::Tensor resized_bytes(const Image& image, Size size) {
  const auto [width, height] = image.size();
  const at::Tensor view = at::from_blob(const_cast<std::uint8_t*>(image.row(0)), {1, height, width, Image::channels},
                                        {height * image.stride(), image.stride(), Image::channels, 1}, at::kByte);
  return at::_upsample_bilinear2d_aa(as_channels_first(view.contiguous()), {size.height, size.width},
                                     /*align_corners=*/false);
}

at::Tensor normalised(at::TensorList bytes, const Normaliser& normalise) {
  const auto per_channel = [](at::ArrayRef<float> values) { return at::tensor(values).view({1, -1, 1, 1}); };
  return at::cat(bytes)
      .to(at::kFloat)
      .div_(255)
      .sub_(per_channel(normalise.mean))
      .div_(per_channel(normalise.deviation));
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
  return normalised(bytes, normalise);
}

at::Tensor resize_crops(std::span<const Image> images, Size size, const Normaliser& normalise) {
  std::vector<at::Tensor> bytes;
  for (const Image& image : images) bytes.push_back(resized_bytes(image, size));
  return normalised(bytes, normalise);
}

}  // namespace velours::model
