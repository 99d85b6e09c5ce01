#include "device/torch/torch_call.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <string>
#include <utility>

#include "base/host_memory.hpp"
#include "base/text.hpp"
#include "ops/parallel.hpp"

namespace velours {
namespace {

thread_local bool thread_is_spoilt = false;
thread_local std::exception_ptr own_error;

bool has_any(std::string_view message, std::initializer_list<std::string_view> signs) {
  return std::ranges::any_of(signs,
                             [&](std::string_view sign) { return message.find(sign) != std::string_view::npos; });
}

// TorchScript turns every error into a std::runtime_error, so only the words tell.

bool is_out_of_memory(std::string_view message) {
  const bool is_unsupported_layer = has_any(message, {"primitive descriptor"});
  return !is_unsupported_layer &&
         has_any(message, {"can't allocate memory", "out of memory", "could not create a primitive", "std::bad_alloc",
                           "_ALLOC_FAILED", "_ALLOCATION_FAILED"});
}

bool is_gpu_failure(std::string_view message) {
  return has_any(message, {"CUDA error", "CUDNN_STATUS_", "CUBLAS_STATUS_", "unable to find an engine"});
}

/// The cause stands at the end of an interpreter's traceback, and at the start of anything else.
std::string_view cause(std::string_view message) {
  message = trimmed(message);
  if (message.starts_with("The following operation failed")) {
    constexpr std::string_view marker = "Error: ";
    if (const auto at = message.rfind(marker); at != std::string_view::npos) message.remove_prefix(at + marker.size());
  }
  constexpr std::size_t longest = 300;
  return trimmed(message.substr(0, std::min(message.find('\n'), longest)));
}

}  // namespace

void on_sound_thread(const std::function<void()>& work) {
  // OpenMP and MKL end the process if they cannot start their threads or load their kernels, and oneDNN can crash when
  // its small allocations fail. So they are not called right at a limit.
  constexpr std::size_t for_a_thread = 10'000'000;
  constexpr std::size_t for_kernels = 100'000'000;
  static std::atomic<bool> has_run = false;
  const std::size_t new_threads = thread_is_spoilt || !has_run ? omp_get_max_threads() : 0;
  expect_address_space((new_threads + 1) * for_a_thread + (has_run ? 0 : for_kernels));
  // The threads start now, before loading a model takes the room that was just found for them.
  if (!has_run.exchange(true)) in_parallel(omp_get_max_threads(), [](int /*begin*/, int /*end*/) {});

  if (!thread_is_spoilt) return work();
  std::future<void> done;
  try {
    done = std::async(std::launch::async, work);
  } catch (const std::system_error&) {
    throw OutOfMemory("there is not enough memory to start a thread");
  }
  done.get();
}

void keep_own_error() { own_error = std::current_exception(); }

void rethrow_briefly() {
  if (own_error) std::rethrow_exception(std::exchange(own_error, nullptr));
  try {
    throw;
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    if (is_out_of_memory(error.what())) {
      if (has_any(error.what(), {"CUDA", "CUDNN", "CUBLAS"})) throw OutOfGpuMemory();
      thread_is_spoilt |= has_any(error.what(), {"could not create a primitive"});
      throw OutOfMemory("there is not enough memory to run the model");
    }
    const std::string reason(cause(error.what()));
    if (is_gpu_failure(error.what())) throw GpuError(reason);
    if (!reason.starts_with("Unknown builtin op")) throw Error(reason);
    throw Error(reason +
                " It comes from a newer PyTorch or an extension; script the model with the PyTorch that Velours uses");
  }
}

}  // namespace velours
