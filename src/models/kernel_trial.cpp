#include "models/kernel_trial.hpp"

#include <ATen/ops/conv2d.h>
#include <ATen/ops/from_blob.h>
#include <c10/util/ScopeExit.h>

#include <random>

#include "device/gpu/boxes.hpp"
#include "device/gpu/kernels/kernel.hpp"
#include "device/gpu/masks.hpp"
#include "device/gpu/pixels.hpp"
#include "device/gpu/trials.hpp"
#include "device/torch/libtorch_version.hpp"
#include "device/torch/torch_call.hpp"
#include "models/resize_crops.hpp"
#include "models/torchscript/gpu_layer.hpp"

namespace velours::model {
namespace {

/// False for a NaN.
bool are_near(std::span<const float> found, std::span<const float> expected, float tolerance) {
  return std::ranges::equal(found, expected, [&](float a, float b) { return std::abs(a - b) <= tolerance; });
}

/// A GPU's exp may round the other way.
bool are_near(const std::vector<ScoredBox>& found, const std::vector<ScoredBox>& expected) {
  const auto numbers = [](const ScoredBox& one) {
    return std::array{one.box.x0, one.box.y0, one.box.x1, one.box.y1, one.score, static_cast<float>(one.group)};
  };
  return std::ranges::equal(found, expected, [&](auto a, auto b) { return are_near(numbers(a), numbers(b), 1e-3F); });
}

/// Each method says whether some kernels agree with the CPU. The inputs are the same every time.
class KernelTrial {
 public:
  explicit KernelTrial(Gpu& gpu) : gpu_(gpu) {}

  bool resizing() {
    const Photo photo({}, [image = noise()] { return image; });
    const auto forget_photo = c10::make_scope_exit([&] { gpu_.cache.forget(&gpu_); });
    const InputTransform transform{48, 80, {}, 32, {{0.4F, 0.5F, 0.6F}, {0.2F, 0.3F, 0.4F}}};
    const Size resized = transform.resized(photo_size);
    std::vector<float> expected(transform.padded(resized).area() * Image::channels);
    transform.apply(photo.pixels(), resized, expected.data());
    const gpu::Array<float> input(gpu_, expected.size());
    gpu::resize_photo(gpu_, photo, Rect::of(photo_size), transform, resized, input.data());

    const std::array crops{Crop{1, "", {3, 5, 120, 70}},
                           Crop{2, "", {9, 9, 30, 40}, Mask::from_rect(photo_size, {12, 0, 20, 30})}};
    const auto crops_on = [&](Gpu* device) {
      return on_host(device, resize_crops(device, photo, crops, {32, 32}, transform.normalise));
    };
    // LibTorch's own rounding differs between processors.
    constexpr float one_level = 0.025F;
    return are_near(gpu::download(gpu_, input), expected, 1e-5F) &&
           are_near(crops_on(&gpu_), crops_on(nullptr), one_level) &&
           gpu::signature_of(photo, &gpu_).json() == gpu::signature_of(photo, nullptr).json();
  }

  bool layers() {
    // In tiles, as one product, and through cuDNN.
    constexpr std::array<std::pair<int, int>, 3> kernels_and_strides{{{3, 1}, {1, 1}, {3, 2}}};
    return std::ranges::all_of(kernels_and_strides,
                               [&](auto kind) { return layer(kind.first, kind.second, at::kFloat, 1e-4F); }) &&
           layer(3, 1, at::kHalf, 0.02F);
  }

  bool proposals() {
    const Size grid{20, 12};
    const Proposer proposer{{{{-9, -9, 9, 9}, {-16, -6, 16, 6}}}, {{1, 1, 1, 1}, 4}, 300, 200, 0.3F, 2, 0.5};
    const auto anchors = static_cast<std::size_t>(2 * grid.area());
    const std::vector<float> scores = numbers(5 * anchors, -1, 1);
    const auto uploaded = gpu::upload(gpu_, scores);
    const auto level_at = [&](const float* values) {
      return std::array{LevelScores{grid, {values, anchors}, {values + anchors, 4 * anchors}}};
    };
    return are_near(
        gpu::download(gpu_, gpu::Proposer(gpu_, proposer).propose(level_at(uploaded.data()), photo_size, photo_size)),
        proposer.propose(level_at(scores.data()), photo_size, photo_size));
  }

  bool pooling() {
    constexpr int channels = 12;
    const Size size{40, 24};
    const RoiAlign align{{7, 7}, 2};
    const std::vector<float> values = numbers(size.area() * channels, -1, 1);
    std::vector<ScoredBox> regions;
    for (const Box box : boxes()) regions.push_back({box});
    std::vector<float> expected(regions.size() * align.bins.area() * channels);
    align.pool({{{values.data(), size, channels, 2}}}, regions, expected.data());

    const auto map = gpu::upload(gpu_, values);
    const auto uploaded = gpu::upload(gpu_, regions);
    const gpu::Array<float> pooled(gpu_, expected.size());
    gpu::pool_boxes(gpu_, align, {{map.data(), size, channels, 2}}, {uploaded.data(), uploaded.size()}, pooled.data());
    return are_near(gpu::download(gpu_, pooled), expected, 1e-4F);
  }

  bool not_finite() {
    const auto values = gpu::upload(gpu_, std::vector{1.0F, NAN, 0.0F, -INFINITY, FLT_MAX});
    const auto count = gpu::Array<std::int64_t>::zeros(gpu_, 1);
    gpu::launch(gpu_, gpu::CountNonFinite{values.data(), count.data()}, std::ssize(values));
    return gpu::download(gpu_, count).front() == 2;
  }

  bool masks() {
    const Size grid{14, 14};
    const std::vector<Box> places = boxes();
    const std::vector<float> grids = numbers(places.size() * grid.area(), 0, 2);
    std::vector<NmsCandidate> found;
    std::vector<NmsCandidate> expected;
    for (const Mask& mask : gpu::paste_masks(gpu_, gpu::upload(gpu_, grids).data(), grid, places, photo_size)) {
      const std::size_t i = found.size();
      found.push_back({mask});
      expected.push_back(
          {paste_mask(std::span(grids).subspan(i * grid.area(), grid.area()), grid, places[i], photo_size)});
    }
    constexpr double max_iou = 0.2;
    return std::ranges::equal(gpu::priority_nms(gpu_, found, max_iou, 1), priority_nms(expected, max_iou, 1),
                              [](const NmsSurvivor& a, const NmsSurvivor& b) {
                                return a.index == b.index && a.mask.area() == b.mask.area() && a.mask == b.mask;
                              });
  }

 private:
  static constexpr Size photo_size{160, 96};

  float number(float least, float most) {
    return least + (most - least) * static_cast<float>(random_() % 65'536) / 65'536;
  }

  std::vector<float> numbers(std::size_t count, float least, float most) {
    std::vector<float> values(count);
    std::ranges::generate(values, [&] { return number(least, most); });
    return values;
  }

  /// N×C×H×W, with the channels last.
  at::Tensor tensor(std::int64_t count, std::int64_t channels, std::int64_t side, float reach) {
    std::vector<float> values = numbers(count * channels * side * side, -reach, reach);
    return as_channels_first(at::from_blob(values.data(), {count, side, side, channels}, at::kFloat).clone());
  }

  Image noise() {
    return Image::make(photo_size, [&](std::uint8_t* bytes) {
      std::generate_n(bytes, photo_size.area() * Image::channels, [&] { return static_cast<std::uint8_t>(random_()); });
    });
  }

  std::vector<Box> boxes() {
    std::vector<Box> made(12);
    for (Box& box : made) box = {number(-9, 70), number(-9, 40), number(80, 170), number(50, 100)};
    return made;
  }

  bool layer(int kernel, int stride, at::ScalarType type, float tolerance) {
    constexpr int channels = 64;
    FusedLayer fused;
    fused.shape = {
        channels, channels, {kernel, kernel}, {stride, stride}, {kernel / 2, kernel / 2}, conv::Activation::relu};
    fused.bias = tensor(1, channels, 1, 1).flatten();
    const at::Tensor weights = tensor(channels, channels, kernel, 0.1F);
    const at::Tensor input = tensor(2, channels, 18, 1);
    const at::Tensor residual = tensor(2, channels, 18 / stride, 1);
    const at::Tensor expected = at::conv2d(input, weights, fused.bias, stride, kernel / 2).add(residual).relu();
    const at::TensorOptions there = floats_on(gpu_).dtype(type);
    const at::Tensor found = GpuLayer(fused, gpu_, weights.to(there)).run(input.to(there), residual.to(there));
    return are_near(on_host(&gpu_, found), on_host(nullptr, expected), tolerance);
  }

  Gpu& gpu_;
  std::minstd_rand random_;  // NOLINT(bugprone-random-generator-seed): the outcome must not depend on luck
};

}  // namespace

void expect_sound_kernels(Gpu& gpu) {
  const std::string subject = "kernels";
  if (!gpu.trials || gpu.trials->has_passed(subject)) return;
  expect_own_libtorch();
  constexpr std::pair<const char*, bool (KernelTrial::*)()> parts[] = {
      {"resizing", &KernelTrial::resizing},
      {"convolutions", &KernelTrial::layers},
      {"proposals and box NMS", &KernelTrial::proposals},
      {"RoIAlign", &KernelTrial::pooling},
      {"the search for NaNs", &KernelTrial::not_finite},
      {"masks", &KernelTrial::masks}};
  KernelTrial trial(gpu);
  for (const auto& [name, agrees] : parts) {
    if (!inference_call(gpu, [&] { return (trial.*agrees)(); })) gpu.trials->fail(subject, std::string("in ") + name);
  }
  gpu.trials->pass(subject);
}

}  // namespace velours::model
