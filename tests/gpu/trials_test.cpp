// A GPU is compared with the CPU before it is trusted.
#include "device/gpu/trials.hpp"

#include "base/temporary_folder.hpp"
#include "gpu/belt.hpp"
#include "gpu/sabotage.hpp"
#include "models/agreement.hpp"
#include "support/moves.hpp"

namespace velours::test {
namespace {

/// Each test gets a cache of its own.
void with_trials(const std::function<void(WatchedGpu&)>& test) {
  on_each_gpu([&](WatchedGpu& gpu) {
    const TemporaryFolder cache;
    setenv("VELOURS_CACHE", cache.path().c_str(), 1);
    gpu.trials = std::make_shared<gpu::Trials>(gpu);
    test(gpu);
  });
}

/// As a new process finds it.
void reopen(Gpu& gpu) { gpu.trials = std::make_shared<gpu::Trials>(gpu); }

TEST_SUITE_BEGIN("trials");

TEST_CASE("a wrong kernel is caught before any result is given, and the CPU does the whole lot") {
  with_trials([](WatchedGpu& gpu) {
    const Pipeline pipeline = belt_on(gpu);
    for (const auto& [name, change] : sabotages) {
      CAPTURE(name);
      gpu.trials->forget_all();
      gpu.before_launch = change;
      Moves moves;
      Session session(pipeline, {.memory = moves.options()});
      for (const std::size_t scene : {0, 1, 2}) check_as_on_the_cpu(session.process(scenes()[scene]), scene);
      REQUIRE(moves.all.size() == 1);
      CHECK(moves.all[0].message.starts_with("detect: the GPU gave other results than the CPU ("));
      CHECK(session.device() == "cpu");
    }
  });
}

TEST_CASE("a fault is remembered, stops a session that asks for the GPU, and can be forgotten") {
  for (const char* name : {"PoolBoxes", "DecodeClasses"}) {
    with_trials([&](WatchedGpu& gpu) {
      const Pipeline pipeline = belt_on(gpu);
      gpu.before_launch = sabotages.at(name);
      CHECK_THROWS_AS(Session(pipeline, {.device = "cuda"}).process(scenes()[0]), GpuError);
      gpu.before_launch = [](gpu::Kernel&) {};
      reopen(gpu);
      CHECK_THROWS_WITH_AS(Session(pipeline, {.device = "cuda"}), doctest::Contains("`velours doctor` tries it again"),
                           GpuError);
      gpu.trials->forget_all();
      reopen(gpu);
      check_as_on_the_cpu(Session(pipeline, {.device = "cuda"}).process(scenes()[0]), 0);
    });
  }
}

TEST_CASE("a sound GPU is compared once, and an empty belt does not count for that") {
  with_trials([](WatchedGpu& gpu) {
    const Pipeline pipeline = belt_on(gpu);
    Session first(pipeline, {.device = "cuda"});
    const std::array<std::uint8_t, std::size_t{64} * 64> black{};
    REQUIRE(first.process(borrow_photo({black.data(), {64, 64}, 64, PixelFormat::gray}, {}))
                .get<Instances>("detect")
                .items.empty());
    gpu.before_launch = sabotages.at("DecodeClasses");
    CHECK_THROWS_AS(first.process(scenes()[0]), GpuError);

    gpu.trials->forget_all();
    gpu.before_launch = [](gpu::Kernel&) {};
    Session(pipeline, {.device = "cuda"}).process(scenes()[0]);
    reopen(gpu);
    gpu.before_launch = sabotages.at("DecodeClasses");
    gpu.traffic = {};
    CHECK(Session(pipeline, {.device = "cuda"}).process(scenes()[0]).get<Instances>("detect").items.empty());
    CHECK(gpu.traffic.photos_up == 1);  // the kernels' trial has a photo too
  });
}

TEST_CASE("a classifier is compared on its first crops") {
  with_trials([](WatchedGpu& gpu) {
    Moves moves;
    Session session(belt_on(gpu), {.memory = moves.options()});
    gpu.before_launch = sabotage(+[](gpu::ResizeDown& body) { body.normalise.mean[0] += 1; });
    check_as_on_the_cpu(session.process(scenes()[0]), 0);
    CHECK(moves.all.at(0).message.starts_with("material: the GPU gave other results than the CPU (a probability of"));
  });
}

TEST_CASE("short precisions pass, and so does a GPU whose cache cannot be written") {
  with_trials([](WatchedGpu& gpu) {
    setenv("VELOURS_CACHE", "/dev/null/cache", 1);
    reopen(gpu);
    CHECK(Session(belt_on(gpu, belt_spec("fp16")), {.device = "cuda"})
              .process(scenes()[0])
              .get<Instances>("unique")
              .items.size() >= 3);
  });
}

TEST_CASE("objects that rounding may take away raise no alarm, and others do") {
  const auto found = [](const std::vector<float>& scores, bool capped = false) {
    model::Detections detections{.objects = {}, .capped = capped};
    for (const float score : scores) detections.objects.push_back({0, score, {1000 * score, 0, 1000 * score + 1, 1}});
    return detections;
  };
  const auto differ = [](const model::Detections& a, const model::Detections& b) {
    CHECK(model::compare(a, b, 0.5F, true).difference.empty() == model::compare(b, a, 0.5F, true).difference.empty());
    return !model::compare(a, b, 0.5F, true).difference.empty();
  };
  CHECK_FALSE(differ(found({0.9F, 0.501F}), found({0.9F})));
  CHECK_FALSE(differ(found({0.9F, 0.801F}, true), found({0.9F, 0.8F}, true)));
  CHECK(differ(found({0.9F, 0.6F}), found({0.9F})));
  CHECK(differ(found({0.9F}), found({})));
  CHECK_FALSE(model::compare(found({0.501F}), found({}), 0.5F, true).is_shown);
}

TEST_SUITE_END();

}  // namespace
}  // namespace velours::test
