#include "device/gpu/pixels.hpp"

#include <cmath>
#include <numeric>

#include "device/gpu/band_table.hpp"
#include "device/gpu/kernels/kernel.hpp"
#include "device/gpu/run_block.hpp"
#include "ops/parallel.hpp"

namespace velours::gpu {
namespace {

bool is_on(const Gpu& gpu, const Photo& photo) { return photo.borrowed() && photo.borrowed()->gpu == gpu.index(); }

/// A host's frame goes up as it is, whatever its format.
Frame on_host(const Photo& photo) {
  if (photo.borrowed() && !photo.borrowed()->gpu) return photo.borrowed()->frame;
  const Image& image = photo.pixels();
  return {image.row(0), image.size(), image.stride()};
}

PixelView view_of(Gpu& gpu, const Photo& photo) {
  send_ahead(gpu, photo);
  Frame frame = is_on(gpu, photo) ? photo.borrowed()->frame : on_host(photo);
  if (const auto upload = gpu.cache.find<Gpu::Upload>(photo, &gpu)) {
    frame.pixels = upload->arrival();
    frame.stride = row_bytes(frame);
  }
  return {frame.pixels, frame.size, frame.stride, layout_of(frame.format)};
}

/// Triangle filters that widen as the source shrinks. As in LibTorch, the weights along one side are rounded to as many
/// bits as the largest of them has room for in 16.
struct Filters {
  std::vector<Window> windows;
  std::vector<std::int16_t> weights;

  void add_side(int source, int target) {
    const double step = static_cast<double>(source) / target;
    const double reach = std::max(step, 1.0);
    std::vector<double> exact;
    for (int i = 0; i < target; ++i) {
      const double centre = step * (i + 0.5);
      const int first = std::max(static_cast<int>(std::floor(centre - reach + 0.5)), 0);
      const int end = std::min(static_cast<int>(std::floor(centre + reach + 0.5)), source);
      windows.push_back({first, end - first, static_cast<int>(weights.size() + exact.size())});
      for (int x = first; x < end; ++x) exact.push_back(std::max(1 - std::abs((x - centre + 0.5) * (1 / reach)), 0.0));
      const auto own = std::span(exact).last(end - first);
      const double sum = std::accumulate(own.begin(), own.end(), 0.0);
      for (double& weight : own) weight /= sum;
    }

    constexpr int most_bits = 22;
    const double largest = std::ranges::max(exact);
    int bits = 0;
    while (bits < most_bits && std::lround(std::ldexp(largest, bits + 1)) <= INT16_MAX) ++bits;
    const double unit = std::ldexp(1.0, bits);
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): none is negative, and this is how LibTorch rounds them
    for (const double weight : exact) weights.push_back(static_cast<std::int16_t>(weight * unit + 0.5));
    for (Window& window : std::span(windows).last(target)) window.fraction_bits = bits;
  }
};

}  // namespace

void send_ahead(Gpu& gpu, const Photo& photo) {
  if (is_on(gpu, photo) || gpu.cache.find<Gpu::Upload>(photo, &gpu)) return;
  gpu.cache.add(photo, &gpu, gpu.start_upload(on_host(photo)));
}

FrameSignature signature_of(const Photo& photo, Gpu* gpu) {
  FrameSignature signature;
  if (gpu != nullptr && (is_on(*gpu, photo) || gpu->cache.find<Gpu::Upload>(photo, gpu))) {
    const Array<FrameSignature::Cell> cells(*gpu, FrameSignature::cell_count);
    launch(*gpu, MeasureCells{view_of(*gpu, photo), cells.data()}, FrameSignature::cell_count);
    gpu->download(signature.cells.data(), cells.data(), sizeof signature.cells);
  } else {
    const Frame frame = on_host(photo);
    const MeasureCells measure{{frame.pixels, frame.size, frame.stride, layout_of(frame.format)},
                               signature.cells.data()};
    const auto measure_some = [&](int begin, int end) {
      for (int cell = begin; cell < end; ++cell) measure(cell);
    };
    constexpr std::int64_t worth_threads = 2'000'000;
    if (frame.size.area() < worth_threads) {
      measure_some(0, FrameSignature::cell_count);
    } else {
      in_parallel(FrameSignature::cell_count, measure_some);
    }
  }
  return signature;
}

void resize_photo(Gpu& gpu, const Photo& photo, Rect region, const InputTransform& transform, Size resized,
                  float* out) {
  const Size padded = transform.padded(resized);
  expect_inside(region, photo.size());
  PixelView view = view_of(gpu, photo);
  view.bytes += region.y0 * view.stride + std::ptrdiff_t{region.x0} * view.layout.bytes_per_pixel;
  view.size = region.size();
  launch(gpu, ResizePhoto{view, resized, padded.width, transform.normalise, out}, padded.area());
}

void resize_crops(Gpu& gpu, const Photo& photo, std::span<const Crop> crops, Size size, const Normaliser& normalise,
                  float* out) {
  std::vector<Mask> foregrounds;
  Filters filters;
  BandTable table;
  for (const Crop& crop : crops) {
    expect_inside(crop.rect, photo.size());
    foregrounds.push_back(crop.foreground.value_or(Mask()));
    filters.add_side(crop.rect.width(), size.width);
    filters.add_side(crop.rect.height(), size.height);
    table.add(crop.rect.y0, crop.rect.y1);
  }
  const MaskViews views(gpu, foregrounds);
  std::vector<ResizeAcross::Crop> parts(crops.size());
  for (std::size_t i = 0; i < crops.size(); ++i)
    parts[i] = {crops[i].rect.x0, crops[i].foreground.has_value(), views[i]};

  const auto uploaded = upload(gpu, parts);
  const auto windows = upload(gpu, filters.windows);
  const auto weights = upload(gpu, filters.weights);
  const Bands rows = table.upload_to(gpu);
  const Array<std::uint8_t> narrowed(gpu, table.threads() * size.width * Image::channels);
  launch(
      gpu,
      ResizeAcross{view_of(gpu, photo), uploaded.data(), rows, windows.data(), weights.data(), size, narrowed.data()},
      table.threads() * size.width);
  launch(gpu, ResizeDown{narrowed.data(), rows, windows.data(), weights.data(), size, normalise, out},
         std::ssize(crops) * size.area());
}

}  // namespace velours::gpu
