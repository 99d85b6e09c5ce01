#include "device/gpu/array.hpp"
#include "gpu/belt.hpp"

namespace velours::test {
namespace {

std::size_t sum(const std::vector<std::size_t>& bytes) { return std::reduce(bytes.begin(), bytes.end()); }

std::span<const Photo> after(std::size_t scene) { return std::span(scenes()).subspan(scene + 1); }

// Under `auto` a GPU that fails would be left, and the CPU compared with itself.
const SessionOptions only_the_gpu{.device = "cuda"};

TEST_SUITE_BEGIN("sessions");

TEST_CASE("a session gives the CPU's objects, labels and composition, photo by photo and in batches") {
  on_each_gpu([](WatchedGpu& gpu) {
    Session session(belt_on(gpu), only_the_gpu);
    CHECK(session.device() == "cuda:0");
    for (const bool batched : {false, true}) {
      CAPTURE(batched);
      gpu.traffic = {};
      for (std::size_t i = 0; i < scenes().size(); ++i) {
        check_as_on_the_cpu(session.process(scenes()[i], batched ? after(i) : std::span<const Photo>()), i);
        CHECK(gpu.traffic.photos_up == (batched ? scenes().size() : i + 1));
      }
      check_lot_as_on_the_cpu(session.finish());
    }
  });
}

TEST_CASE("a photo goes up once, and only numbers come down until runs are read") {
  on_each_gpu([](WatchedGpu& gpu) {
    Session session(belt_on(gpu), only_the_gpu);
    gpu.traffic = {};
    const Results results = session.process(scenes()[1]);
    std::ignore = session.finish();

    const std::size_t objects = results.get<Instances>("detect").items.size();
    CHECK(gpu.traffic.photos_up == 1);
    CHECK(gpu.traffic.up.size() <= 20);
    CHECK(sum(gpu.traffic.up) < objects * 16'000);  // mostly the crops' filters
    // Two counts of boxes, the NaN count, the boxes and their areas; three answers of classifiers; overlaps and areas;
    // the signature.
    CHECK(gpu.traffic.down.size() == 11);
    CHECK(sum(gpu.traffic.down) < objects * 600 + sizeof(FrameSignature::cells));  // mostly descriptors

    gpu.traffic = {};
    std::size_t runs = 0;
    for (const Instance& object : results.get<Instances>("unique").items) runs += object.mask.runs().size();
    CHECK(gpu.traffic.down == std::vector{runs * sizeof(Run)});
  });
}

TEST_CASE("a frame that is on the GPU is read where it is") {
  on_each_gpu([](WatchedGpu& gpu) {
    const Image& image = scenes()[0].pixels();
    Frame frame{nullptr, image.size(), std::ptrdiff_t{image.size().width} * 4 + 64, PixelFormat::bgra};
    std::vector<std::uint8_t> bytes(frame.stride * frame.size.height);
    for (std::ptrdiff_t i = 0; i < image.size().area(); ++i) {
      const auto [y, x] = std::ldiv(i, image.size().width);
      std::reverse_copy(image.row(0) + 3 * i, image.row(0) + 3 * i + 3, &bytes[y * frame.stride + 4 * x]);
    }
    const auto uploaded = gpu::upload(gpu, bytes);
    std::ignore = gpu::download(gpu, uploaded.data(), 1);  // which waits for the upload
    frame.pixels = uploaded.data();
    const auto never = []() -> Image { throw Error("the pixels were asked for"); };
    const Photo photo =
        gpu.is_real() ? borrow_device_photo(frame, nullptr, {}) : Photo({}, never, Photo::Borrowed{frame, 0});

    const Pipeline pipeline = belt_on(gpu);
    check_as_on_the_cpu(Session(pipeline, only_the_gpu).process(photo), 0);
    CHECK(gpu.traffic.photos_up == 0);
    if (!gpu.is_real()) return;
    check_as_on_the_cpu(Session(pipeline, {.device = "cpu"}).process(photo), 0);
    frame.pixels = bytes.data();
    CHECK_THROWS_WITH(borrow_device_photo(frame, nullptr, {}), "the frame is not in a GPU's memory");
  });
}

TEST_CASE("an unreadable photo in a batch fails alone, and a changed frame is read again") {
  on_each_gpu([](WatchedGpu& gpu) {
    Session session(belt_on(gpu), only_the_gpu);
    const std::vector next{Photo({"cut"}, []() -> Image { throw PhotoError("it is cut"); }), scenes()[1]};
    check_as_on_the_cpu(session.process(scenes()[0], next), 0);
    CHECK_THROWS_AS(session.process(next[0], std::span(next).last(1)), PhotoError);
    check_as_on_the_cpu(session.process(next[1]), 1);

    const Size size = scenes()[0].size();
    std::vector<std::uint8_t> ring(size.area() * Image::channels);
    const Photo slot = borrow_photo({ring.data(), size, std::ptrdiff_t{size.width} * Image::channels}, {});
    for (const std::size_t scene : {3, 4}) {
      std::copy_n(scenes()[scene].pixels().row(0), ring.size(), ring.begin());
      check_as_on_the_cpu(session.process(slot), scene);
    }
  });
}

TEST_CASE("short precisions stay close") {
  on_each_gpu([](WatchedGpu& gpu) {
    for (const std::string precision : {"fp16", "bf16"}) {
      CAPTURE(precision);
      if (precision == "bf16" && std::getenv("VELOURS_TEST_NO_BF16") != nullptr) continue;
      const Results results = Session(belt_on(gpu, belt_spec(precision)), only_the_gpu).process(scenes()[1]);
      check_same_objects(results.get<Instances>("unique"), on_the_cpu()[1].get<Instances>("unique"),
                         {.score = 0.05F, .least_iou = 0.85});
    }
  });
}

TEST_CASE("results outlive their session") {
  on_each_gpu(
      [](WatchedGpu& gpu) { check_as_on_the_cpu(Session(belt_on(gpu), only_the_gpu).process(scenes()[4]), 4); });
}

TEST_CASE("a GPU that cannot run the models is an error when it is asked for, and passed over by auto") {
  on_each_gpu([](WatchedGpu& gpu) {
    gpu.before_call = [] { throw GpuError("no kernel image is available"); };
    const Pipeline pipeline = belt_on(gpu);
    CHECK_THROWS_WITH_AS(Session(pipeline, {.device = "cuda"}), "detect: no kernel image is available", GpuError);
    std::string warnings;
    Session session(pipeline, {.log = [&](LogLevel level, const std::string& line) {
                      if (level == LogLevel::warning) warnings += line;
                    }});
    CHECK(warnings == "detect: no kernel image is available; going on on the CPU");
    CHECK(session.device() == "cpu");
    check_as_on_the_cpu(session.process(scenes()[0]), 0);
  });
}

TEST_CASE("a model that runs only on the CPU is run there") {
  on_each_gpu([](WatchedGpu& gpu) {
    gpu.before_call = [] { throw Error("Expected all tensors to be on the same device"); };
    CHECK(Session(belt_on(gpu)).device() == "cpu");
  });
}

TEST_CASE("a GPU that dies with a photo's masks on it costs nothing") {
  on_each_gpu([](WatchedGpu& gpu) {
    Session session(belt_on(gpu));
    gpu.traffic = {};
    gpu.before_call = [&] {
      constexpr std::size_t downloads_of_the_detector = 5;
      if (gpu.traffic.down.size() <= downloads_of_the_detector) return;
      gpu.before_download = [] { throw GpuError("an illegal memory access was encountered"); };
      gpu.before_download();
    };
    check_as_on_the_cpu(session.process(scenes()[1]), 1);
    CHECK(session.device() == "cpu");
  });
}

TEST_SUITE_END();

}  // namespace
}  // namespace velours::test
