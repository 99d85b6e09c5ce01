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
  if (aoti_torch_abi_version() == TORCH_ABI_VERSION) return;
  throw Error(fmt::format(
      "Velours was built with LibTorch {}, but {} is loaded; use that LibTorch, or build Velours again with this one",
      TORCH_VERSION, loaded_libtorch_version()));
}

}  // namespace velours
