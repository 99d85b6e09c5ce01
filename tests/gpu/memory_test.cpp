// A GPU that runs out of memory at any point gives the results of one that does not.
#include <regex>
#include <set>

#include "gpu/belt.hpp"
#include "support/moves.hpp"

namespace velours::test {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t scene = 2;

void fail_calls(WatchedGpu& gpu, int first, int count = INT_MAX) {
  gpu.before_call = [call = 0, first, count]() mutable {
    ++call;
    if (call >= first && call - first < count) throw OutOfGpuMemory();
  };
}

int count_calls(WatchedGpu& gpu, const std::function<void()>& work) {
  int calls = 0;
  gpu.before_call = [&] { ++calls; };
  work();
  gpu.before_call = [] {};
  return calls;
}

/// Measuring the photo's signature is no step's work.
std::string step_of(const MemoryMove& move) {
  const std::size_t colon = move.message.find(": ");
  return colon == std::string::npos ? "signature" : move.message.substr(0, colon);
}

const std::set<std::string> gpu_steps{"detect", "material", "reject", "unique"};

TEST_SUITE_BEGIN("memory");

TEST_CASE("one failed call, at any stage, costs only the caches") {
  on_each_gpu([](WatchedGpu& gpu) {
    Moves moves;
    const Pipeline pipeline = belt_on(gpu);
    const auto work = [&] {
      Session session(pipeline, {.device = "cuda", .memory = moves.options()});
      check_as_on_the_cpu(session.process(scenes()[scene]), scene);
    };
    std::set<std::string> hit;
    for (int call = count_calls(gpu, work); call > 0; call -= 9) {
      CAPTURE(call);
      fail_calls(gpu, call, 1);
      work();
      REQUIRE(moves.all.size() == 1);
      hit.insert(step_of(moves.all[0]));
      CHECK(moves.take() == "free_caches");
    }
    CHECK(hit.erase("signature") == 1);
    CHECK(hit == gpu_steps);
  });
}

TEST_CASE("a GPU that stays full from any stage on is left for the CPU, in the middle of a photo") {
  on_each_gpu([](WatchedGpu& gpu) {
    const Pipeline pipeline = belt_on(gpu);
    Session undisturbed(pipeline);
    std::set<std::string> hit;
    constexpr int calls_for_the_signature = 2;  // which the CPU can take over alone
    for (int call = count_calls(gpu, [&] { undisturbed.process(scenes()[scene]); }) - calls_for_the_signature; call > 0;
         call -= 9) {
      CAPTURE(call);
      gpu.before_call = [] {};
      Moves moves;
      Session session(pipeline, {.memory = moves.options()});
      fail_calls(gpu, call);
      check_as_on_the_cpu(session.process(scenes()[scene]), scene);
      CHECK(session.device() == "cpu");
      REQUIRE(moves.all.back().kind == MemoryMove::Kind::to_cpu);
      hit.insert(step_of(moves.all.back()));
    }
    CHECK(hit == gpu_steps);
  });
}

TEST_CASE("the moves come in order, each is logged, and the session goes back when memory does") {
  on_each_gpu([](WatchedGpu& gpu) {
    Moves moves;
    std::size_t warnings = 0;
    const auto log = [&](LogLevel level, const std::string& /*line*/) {
      warnings += level == LogLevel::warning ? 1 : 0;
    };
    Session session(belt_on(gpu), {.log = log, .memory = moves.options(20ms)});
    const auto process = [&](std::size_t i) {
      check_as_on_the_cpu(session.process(scenes()[i], std::span(scenes()).subspan(i + 1)), i);
    };
    process(0);
    fail_calls(gpu, 1);
    process(1);
    CHECK(warnings == moves.all.size());
    CHECK(moves.take() ==
          "free_caches smaller_pieces smaller_pieces smaller_pieces smaller_pieces unload_models wait_for_gpu to_cpu");

    gpu.before_call = [] {};
    gpu.free_bytes = 1'000'000;
    process(2);
    process(3);
    CHECK(session.device() == "cpu");
    gpu.free_bytes.reset();
    process(4);
    CHECK(moves.take() == "to_gpu");
    CHECK(session.device() == "cuda:0");
    check_lot_as_on_the_cpu(session.finish());
  });
}

TEST_CASE("smaller batches, with the models loaded in turn, give the same results") {
  on_each_gpu([](WatchedGpu& gpu) {
    Session session(belt_on(gpu), {.device = "cuda", .memory = {.frugal = true}});
    for (const std::size_t i : {0, 1})
      check_as_on_the_cpu(session.process(scenes()[i], std::span(scenes()).subspan(i + 1)), i);
    CHECK(session.memory_report().steps.at("detect").need.batch_sizes == "64 boxes and 4 masks at a time");
  });
}

TEST_CASE("what is free sets the batch") {
  on_each_gpu([](WatchedGpu& gpu) {
    Moves moves;
    Session session(belt_on(gpu), {.device = "cuda", .memory = moves.options()});
    gpu.free_bytes = 60'000'000;
    check_as_on_the_cpu(session.process(scenes()[0], std::span(scenes()).subspan(1)), 0);
    CHECK(moves.take() == "smaller_pieces");
    CHECK(gpu.traffic.photos_up <= 2);
  });
}

TEST_CASE("a GPU that frees up during the wait is kept, and one that was asked for by name is never left") {
  on_each_gpu([](WatchedGpu& gpu) {
    const Pipeline pipeline = belt_on(gpu);
    gpu.free_bytes = 5'000'000;
    try {
      const Session refused(pipeline, {.device = "cuda", .memory = {.gpu_wait = 10ms}});
      FAIL("the session was not refused");
    } catch (const OutOfMemory& error) {
      // The weights are filled up to whole panels, whose width is the processor's.
      CHECK(std::regex_match(error.what(), std::regex(R"(detect: it needs 2\d MB more on cuda:0, and 5 MB is free)")));
    }
    CHECK(Session(pipeline, {.memory = {.gpu_wait = 1h}, .cancelled = [] { return true; }}).device() == "cpu");

    const auto free_up = [&](const MemoryMove& move) {
      if (move.kind == MemoryMove::Kind::wait_for_gpu) gpu.free_bytes.reset();
    };
    CHECK(Session(pipeline, {.memory = {.gpu_wait = 1h, .on_move = free_up}}).device() == "cuda:0");
  });
}

// ./gpu-check runs it in a process of its own, beside one that holds all but 60 MB.
TEST_CASE("another process fills the GPU" * doctest::skip()) {
  Moves moves;
  Session session({belt_spec(), standard_registry()}, {.memory = moves.options(1s)});
  for (std::size_t i = 0; i < scenes().size(); ++i) check_as_on_the_cpu(session.process(scenes()[i]), i);
  check_lot_as_on_the_cpu(session.finish());
  CHECK(moves.take().find("wait_for_gpu to_cpu") != std::string::npos);
}

TEST_SUITE_END();

}  // namespace
}  // namespace velours::test
