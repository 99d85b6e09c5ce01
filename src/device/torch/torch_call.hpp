#pragma once

#include <c10/core/InferenceMode.h>
#include <c10/util/Exception.h>

#include <optional>

#include "engine/gpu.hpp"
#include "velours/error.hpp"

namespace velours {

/// Throws the exception in flight again as an Error, OutOfMemory or GpuError of one sentence.
[[noreturn]] void rethrow_briefly();

/// TorchScript's interpreter keeps only an exception's text. An operator of ours calls this with one in flight, and
/// `rethrow_briefly` then throws that very one.
void keep_own_error();

/// Runs `work` with LibTorch's warnings kept off stderr, and its pages of stack trace cut to a sentence. The host's
/// autocast, which would lower the precision, is off meanwhile.
auto torch_call(const auto& work) {
  struct : c10::WarningHandler {
    void process(const c10::Warning& /*warning*/) override {}
  } silence;
  const c10::WarningUtils::WarningHandlerGuard guard(&silence);
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  try {
    return work();
  } catch (...) {
    rethrow_briefly();
  }
}

/// Whether a model can do `work`. A lack of memory is no answer to that, and is thrown.
bool succeeds(const auto& work) {
  try {
    torch_call(work);
    return true;
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error&) {
    return false;
  }
}

/// Once oneDNN has run out of memory while it compiled a kernel, it can compile no other on that thread. From then on,
/// `work` gets a fresh one.
void on_sound_thread(const std::function<void()>& work);

/// torch_call for loading or running a model on the CPU.
auto model_call(const auto& work) {
  std::optional<decltype(work())> result;
  on_sound_thread([&] { result = torch_call(work); });
  return std::move(*result);
}

/// The same, without gradients.
auto inference_call(const auto& work) {
  return model_call([&] {
    const c10::InferenceMode inference;
    return work();
  });
}

/// The same on a GPU's stream.
auto inference_call(Gpu& gpu, const auto& work) {
  return inference_call([&] {
    std::optional<decltype(work())> result;
    gpu.on_stream([&] { result = work(); });
    return std::move(*result);
  });
}

}  // namespace velours
