#include "models/open_model.hpp"

#include <ATen/ops/zeros.h>

#include <mutex>

#include "base/about.hpp"
#include "base/files.hpp"
#include "device/cuda/open.hpp"
#include "device/torch/libtorch_version.hpp"
#include "models/aoti/package.hpp"
#include "models/archive/archive.hpp"
#include "models/onnx/onnx_file.hpp"
#include "models/torchscript/script.hpp"

namespace velours::model {
namespace {

/// MKL maps its kernels at their first use, and ends the process if it cannot. So that comes before any weights.
void load_math_kernels() {
  static std::once_flag once;
  std::call_once(once, [] {
    const at::Tensor matrix = at::zeros({32, 32});
    std::ignore = matrix.mm(matrix).exp();
  });
}

CardText read_card(const std::filesystem::path& file) {
  if (file.empty()) return {};
  constexpr std::size_t largest = 4'000'000;
  CardText card{.place = file.filename(), .is_apart = true};
  about(card.place, [&] { card.json = as_text(read_file(file, largest)); });
  return card;
}

}  // namespace

std::unique_ptr<ModelFile> open_model(const ModelSource& source) {
  expect_own_libtorch();
  cuda::load_cuda_libtorch();
  load_math_kernels();
  const Format format = sound_format_of(source.file);
  const auto open = format == Format::onnx           ? open_onnx
                    : format == Format::aoti_package ? open_aoti_package
                    : format == Format::rcnn_bundle  ? open_rcnn_bundle
                                                     : open_torchscript;
  return open(source.file, read_card(source.card));
}

}  // namespace velours::model
