#include "device/torch/torch_call.hpp"

#include <doctest/doctest.h>

#include <future>

using namespace velours;

TEST_CASE("a thread on which oneDNN once ran out of memory hands its work to a fresh one") {
  std::async(std::launch::async, [] {
    static thread_local bool is_spoilt = false;
    const auto convolve = [] {
      if (is_spoilt) throw std::runtime_error("could not create a primitive");
      return 1;
    };
    is_spoilt = true;
    CHECK_THROWS_AS(model_call(convolve), OutOfMemory);
    CHECK(model_call(convolve) == 1);
  }).get();
}

TEST_CASE("a layer that oneDNN lacks is not taken for short memory") {
  const auto unsupported = []() -> int { throw std::runtime_error("could not create a primitive descriptor"); };
  CHECK_THROWS_WITH(model_call(unsupported), "could not create a primitive descriptor");
}
