#include "device/torch/libtorch_version.hpp"

#include <fmt/format.h>
#include <torch/csrc/inductor/aoti_torch/c/shim.h>
#include <torch/headeronly/version.h>

#include "velours/error.hpp"

namespace velours {

std::string loaded_libtorch_version() {
  const auto part = [](unsigned shift) { return aoti_torch_abi_version() >> shift & 0xFFU; };
  return fmt::format("{}.{}.{}", part(56), part(48), part(40));
}

void expect_own_libtorch() {
  constexpr unsigned below_series = 48;  // the releases of one series, such as 2.13, have one interface
  if (aoti_torch_abi_version() >> below_series == TORCH_ABI_VERSION >> below_series) return;
  throw Error(fmt::format(
      "Velours was built with LibTorch {}, but {} is loaded; use that LibTorch, or build Velours again with this one",
      TORCH_VERSION, loaded_libtorch_version()));
}

}  // namespace velours
