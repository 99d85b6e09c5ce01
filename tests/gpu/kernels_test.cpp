// Each kernel, with its orchestration, against the CPU's code for the same job.
#include <cmath>

#include "device/gpu/boxes.hpp"
#include "device/gpu/kernels/kernel.hpp"
#include "device/gpu/masks.hpp"
#include "device/gpu/pixels.hpp"
#include "gpu/gpus.hpp"
#include "mask/bitmap.hpp"

namespace velours::test {
namespace {

std::vector<float> reals(RandomShapes& random, std::int64_t count, float least, float most) {
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return random.real(least, most); });
  return values;
}

Box random_box(RandomShapes& random, Size around) {
  const auto [width, height] = std::pair(static_cast<float>(around.width), static_cast<float>(around.height));
  const float x = random.real(-0.2F, 1) * width;
  const float y = random.real(-0.2F, 1) * height;
  return {x, y, x + random.real(0, 0.8F) * width, y + random.real(0, 0.8F) * height};
}

float largest_difference(std::span<const float> a, std::span<const float> b) {
  REQUIRE(a.size() == b.size());
  float largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i)
    largest = std::isnan(a[i]) ? INFINITY : std::max(largest, std::abs(a[i] - b[i]));
  return largest;
}

/// Made on the GPU, and not yet read by the host.
std::vector<Mask> on_gpu(Gpu& gpu, const std::vector<Bitmap>& bitmaps, Size size) {
  std::vector<std::uint8_t> bytes;
  for (const Bitmap& bitmap : bitmaps) {
    for (int i = 0; i < size.area(); ++i)
      bytes.push_back(static_cast<std::uint8_t>(bitmap.at(i % size.width, i / size.width) ? i % 255 + 1 : 0));
  }
  return gpu::masks_from_bitmaps(gpu, gpu::upload(gpu, bytes).data(), size, bitmaps.size());
}

std::vector<Bitmap> bitmaps(RandomShapes& random, Size size, int most) {
  std::vector<Bitmap> made;
  for (int left = random.integer(0, most); left > 0; --left) made.push_back(random.bitmap(size));
  return made;
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE("pasted masks are the CPU's, run for run") {
  for_each_gpu_and_seed(150, [](Gpu& gpu, RandomShapes& random) {
    const Size photo =
        random.integer(0, 9) == 0 ? Size{3840, 2160} : Size{random.integer(1, 90), random.integer(1, 90)};
    const Size grid = random.integer(0, 1) == 0 ? Size{28, 28} : random.size();
    std::vector<Box> boxes{{5, 5, 1, 9}, {NAN, 0, 5, 5}, {0, -9, 5, -1}, {-1e30F, -1e30F, 1e30F, 1e30F}};
    boxes.resize(random.integer(0, 4));
    for (int left = random.integer(0, 5); left > 0; --left) boxes.push_back(random_box(random, photo));
    std::vector<float> grids = reals(random, grid.area() * std::ssize(boxes), 0, random.real(0.4F, 3));
    if (!grids.empty()) grids[random.integer(0, static_cast<int>(grids.size()) - 1)] = NAN;

    const std::vector<Mask> masks = gpu::paste_masks(gpu, gpu::upload(gpu, grids).data(), grid, boxes, photo);
    REQUIRE(masks.size() == boxes.size());
    for (std::size_t i = 0; i < masks.size(); ++i) {
      const Mask expected = paste_mask(std::span(grids).subspan(i * grid.area(), grid.area()), grid, boxes[i], photo);
      CHECK((masks[i].area() == expected.area() && masks[i].bounds() == expected.bounds() && masks[i] == expected));
    }
  });
}

TEST_CASE("bitmaps become their runs, areas and bounds") {
  for_each_gpu_and_seed(200, [](Gpu& gpu, RandomShapes& random) {
    const Size size = random.size();
    const std::vector<Bitmap> given = bitmaps(random, size, 6);
    const std::vector<Mask> masks = on_gpu(gpu, given, size);
    CHECK(std::vector<Bitmap>(masks.begin(), masks.end()) == given);
  });
}

TEST_CASE("nothing caps the number of runs") {
  on_each_gpu([](Gpu& gpu) {
    const Size size{1500, 700};
    const Mask chequered = on_gpu(gpu, {{size, [](int x, int y) { return (x + y) % 2 == 0; }}}, size).at(0);
    const auto rest = gpu::priority_nms(gpu, {{{chequered, 0}, {complement(Mask(size)), 1}}}, 1, 1).at(1).mask;
    CHECK(std::ssize(chequered.runs()) == size.area() / 2);
    CHECK(rest == complement(chequered));
  });
}

TEST_CASE("IoUs are the CPU's and the bitmaps', wherever the masks are") {
  for_each_gpu_and_seed(200, [](Gpu& gpu, RandomShapes& random) {
    const Size size = random.size();
    const auto [first, second] = std::pair(bitmaps(random, size, 5), bitmaps(random, size, 5));
    const std::vector<Mask> rows = on_gpu(gpu, first, size);
    std::vector<Mask> columns;
    for (const Bitmap& bitmap : second) columns.push_back(bitmap.mask());
    std::vector<double> expected;
    for (const Bitmap& a : first) {
      for (const Bitmap& b : second) expected.push_back(bitmap_iou(a, b));
    }
    CHECK(gpu::iou_matrix(gpu, rows, columns) == expected);
    CHECK(iou_matrix(rows, columns) == expected);
  });
}

TEST_CASE("priority NMS is the CPU's, and its definition on bitmaps") {
  for_each_gpu_and_seed(300, [](Gpu& gpu, RandomShapes& random) {
    const Size size = random.size();
    std::vector<NmsCandidate> candidates;
    const auto add = [&](const Mask& mask) {
      candidates.push_back({mask, random.integer(-1, 1), static_cast<float>(random.integer(0, 3)) / 3});
    };
    std::ranges::for_each(on_gpu(gpu, bitmaps(random, size, 8), size), add);
    for (const Bitmap& bitmap : bitmaps(random, size, 2)) add(bitmap.mask());
    const double max_iou = random.integer(0, 10) / 10.0;
    const std::int64_t min_area = random.integer(0, 6);

    const Shares shares = shares_of(gpu::priority_nms(gpu, candidates, max_iou, min_area));
    CHECK(shares == bitmap_nms(candidates, max_iou, min_area));
    CHECK(shares == shares_of(priority_nms(candidates, max_iou, min_area)));
  });
}

TEST_CASE("runs come down once, when they are first read, and then leave the GPU") {
  on_each_gpu([](WatchedGpu& gpu) {
    const Size size{4, 3};
    const std::vector<Mask> masks = on_gpu(gpu, {2, {size, [](int x, int) { return x > 1; }}}, size);
    gpu.traffic = {};
    CHECK((masks[1].area() == 6 && masks[1].bounds() == Rect{2, 0, 4, 3} && gpu::holds(gpu, masks[1])));
    CHECK_FALSE(gpu::holds(*emulated_gpu(), masks[1]));
    CHECK(gpu.traffic.down.empty());
    CHECK(masks[0].runs().size() + masks[1].runs().size() == 6);
    CHECK(gpu.traffic.down == std::vector{6 * sizeof(Run)});
    CHECK_FALSE(gpu::holds(gpu, masks[1]));
  });
}

TEST_CASE("box NMS keeps the CPU's boxes in the CPU's order") {
  for_each_gpu_and_seed(120, [](WatchedGpu& gpu, RandomShapes& random) {
    const int groups = random.integer(1, 5);
    std::vector<ScoredBox> boxes(random.integer(0, 1) == 0 ? random.integer(0, 130) : random.integer(130, 900));
    const bool on_a_grid = random.integer(0, 1) == 0;  // so that IoUs land on the limit
    for (ScoredBox& box : boxes) {
      const int x = random.integer(0, 20);
      const int y = random.integer(0, 20);
      box = {on_a_grid ? Box::of({x, y, x + random.integer(0, 4), y + 4}) : random_box(random, {100, 100}),
             static_cast<float>(random.integer(-20, 20)) / 20 * (x % 2 == 0 ? 1.0F : -1.0F),
             random.integer(-1, groups - 1)};
    }
    const auto uploaded = gpu::upload(gpu, boxes);
    std::erase_if(boxes, [](const ScoredBox& box) { return box.group == ScoredBox::rejected; });
    std::size_t largest = 1;
    for (int i = 0; i < groups; ++i)
      largest = std::max<std::size_t>(largest, std::ranges::count(boxes, i, &ScoredBox::group));
    const double max_iou = random.integer(0, 10) / 10.0;
    const std::size_t limit = random.integer(1, 700);

    gpu.traffic = {};
    const gpu::Boxes kept = gpu::box_nms(gpu, uploaded, groups, largest, max_iou, limit);
    CHECK(gpu.traffic.down.size() <= 1);  // their number: the sweep is on the GPU
    CHECK(gpu::download(gpu, kept) == velours::box_nms(boxes, max_iou, limit));
  });
}

TEST_CASE("proposals are the CPU's") {
  for_each_gpu_and_seed(30, [](Gpu& gpu, RandomShapes& random) {
    const Size padded{32 * random.integer(1, 6), 32 * random.integer(1, 4)};
    const Size resized{padded.width - random.integer(0, 31), padded.height - random.integer(0, 31)};
    velours::Proposer proposer{{}, {{1, 1, 1, 1}, 4}, 150, 100, 0.3F, 2, 0.7};
    std::vector<std::vector<float>> values;
    std::vector<gpu::Array<float>> uploaded;
    std::vector<LevelScores> here;
    std::vector<LevelScores> there;
    for (const int stride : {8, 16, 32}) {
      const auto reach = static_cast<float>(stride);
      proposer.cell_anchors.push_back({{-reach, -reach, reach, reach}, {-2 * reach, -reach, 2 * reach, reach}});
      const Size grid{padded.width / stride, padded.height / stride};
      const auto anchors = static_cast<std::size_t>(2 * grid.area());
      std::vector<float>& level = values.emplace_back(reals(random, 10 * grid.area(), -1, 1));
      for (float& logit : std::span(level).first(anchors)) logit = std::round(logit * 30) / 8;  // with ties
      const std::span on_device(uploaded.emplace_back(gpu::upload(gpu, level)).data(), level.size());
      here.push_back({grid, std::span(level).first(anchors), std::span(level).subspan(anchors)});
      there.push_back({grid, on_device.first(anchors), on_device.subspan(anchors)});
    }

    const auto found = gpu::download(gpu, gpu::Proposer(gpu, proposer).propose(there, resized, padded));
    const auto expected = proposer.propose(here, resized, padded);
    REQUIRE(found.size() == expected.size());
    // A GPU's exp may round the other way.
    const auto numbers = [](const ScoredBox& one) {
      return std::array{one.box.x0, one.box.y0, one.box.x1, one.box.y1, one.score};
    };
    for (std::size_t i = 0; i < found.size(); ++i)
      CHECK(largest_difference(numbers(found[i]), numbers(expected[i])) < 1e-4F);
  });
}

TEST_CASE("RoIAlign gives the CPU's features") {
  for_each_gpu_and_seed(30, [](Gpu& gpu, RandomShapes& random) {
    const Size image{32 * random.integer(1, 8), 32 * random.integer(1, 5)};
    const int channels = random.integer(1, 40);
    const RoiAlign align{{random.integer(1, 7), random.integer(1, 7)}, random.integer(0, 2), 56, 4};
    std::vector<std::vector<float>> values;
    std::vector<gpu::Array<float>> uploaded;
    std::vector<FeatureMap> here;
    std::vector<FeatureMap> there;
    for (const int level : {2, 3, random.integer(4, 5)}) {
      const Size size{image.width >> level, image.height >> level};
      here.push_back({values.emplace_back(reals(random, size.area() * channels, -1, 1)).data(), size, channels, level});
      there.push_back({uploaded.emplace_back(gpu::upload(gpu, values.back())).data(), size, channels, level});
    }
    std::vector<ScoredBox> boxes(20, {{3, 3, 3, 3}});
    for (ScoredBox& box : std::span(boxes).subspan(1)) box.box = random_box(random, {2 * image.width, image.height});

    std::vector<float> expected(boxes.size() * align.bins.area() * channels);
    align.pool(here, boxes, expected.data());
    const gpu::Array<float> pooled(gpu, expected.size());
    const auto regions = gpu::upload(gpu, boxes);
    gpu::pool_boxes(gpu, align, there, {regions.data(), regions.size()}, pooled.data());
    CHECK(largest_difference(gpu::download(gpu, pooled), expected) < 1e-5F);
  });
}

TEST_CASE("a frame of any format and stride is resized to the CPU's floats") {
  for_each_gpu_and_seed(60, [](Gpu& gpu, RandomShapes& random) {
    Frame frame{
        nullptr, {random.integer(1, 120), random.integer(1, 120)}, 0, static_cast<PixelFormat>(random.integer(0, 4))};
    frame.stride = row_bytes(frame) + random.integer(0, 5);
    std::vector<std::uint8_t> bytes(frame.stride * (frame.size.height - 1) + row_bytes(frame));
    std::ranges::generate(bytes, [&] { return static_cast<std::uint8_t>(random.integer(0, 255)); });
    frame.pixels = bytes.data();
    const Photo photo = borrow_photo(frame, {});
    const InputTransform transform{random.integer(8, 64), 80, {}, 32, {{0.4F, 0.5F, 0.6F}, {0.2F, 0.3F, 0.4F}}};
    const Size resized = transform.resized(frame.size);
    std::vector<float> expected(transform.padded(resized).area() * Image::channels);
    transform.apply(photo.pixels(), resized, expected.data());

    const auto uploaded = gpu::upload(gpu, bytes);
    frame.pixels = uploaded.data();
    for (const Photo& source : {photo, Photo({}, nullptr, Photo::Borrowed{frame, gpu.index()})}) {
      const gpu::Array<float> input(gpu, expected.size());
      gpu::resize_photo(gpu, source, Rect::of(source.size()), transform, resized, input.data());
      CHECK(gpu::download(gpu, input) == expected);
    }
    gpu.cache.keep_only({});
  });
}

TEST_CASE("a crop outside the photo is refused before any kernel reads it") {
  on_each_gpu([](Gpu& gpu) {
    const std::array<std::uint8_t, 4> bytes{};
    const Photo photo = borrow_photo({bytes.data(), {2, 2}, 2, PixelFormat::gray}, {});
    CHECK_THROWS_WITH_AS(gpu::resize_crops(gpu, photo, {{{1, "", {1, 1, 3, 2}}}}, {4, 4}, {}, nullptr),
                         doctest::Contains("is not inside a 2×2 photo"), Error);
  });
}

TEST_SUITE_END();

}  // namespace
}  // namespace velours::test
