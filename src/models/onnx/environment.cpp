#include "models/onnx/environment.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "base/arena.hpp"
#include "base/names.hpp"
#include "base/shared_library.hpp"
#include "models/interface/scratch.hpp"
#include "models/onnx/version.hpp"
#include "velours/error.hpp"

namespace velours::model {
namespace {

constexpr std::uint32_t api_version = 22;  // the oldest release that will do is 1.22

const OrtApiBase& library() {
  static const OrtApiBase* const base = [] {
    void* function = SharedLibrary("libonnxruntime.so.1").symbol("OrtGetApiBase");
    if (function == nullptr)
      throw Error(fmt::format("ONNX Runtime cannot be loaded ({}); install conda-forge's onnxruntime-cpp", dlerror()));
    return reinterpret_cast<decltype(&OrtGetApiBase)>(function)();
  }();
  return *base;
}

/// The runtime's own arena would keep its memory to itself, out of the budget's sight and reach.
struct ArenaAllocator : OrtAllocator {
  struct alignas(64) Header {
    std::int64_t bytes;
    bool is_in_arena;
  };

  ArenaAllocator() : OrtAllocator{} {
    version = api_version;
    Alloc = Reserve = [](OrtAllocator*, std::size_t bytes) -> void* {
      void* block = Arena::shared().allocate(sizeof(Header) + bytes);
      const Header header{static_cast<std::int64_t>(bytes), block != nullptr};
      // The runtime expects std::bad_alloc, and not null.
      if (block == nullptr) block = operator new(sizeof(Header) + bytes, std::align_val_t{alignof(Header)});
      Scratch::of_thread().add(header.bytes);
      return new (block) Header(header) + 1;
    };
    Free = [](OrtAllocator*, void* data) {
      if (data == nullptr) return;
      Header* header = static_cast<Header*>(data) - 1;
      Scratch::of_thread().add(-header->bytes);
      header->is_in_arena ? Arena::shared().free(header) : operator delete(header, std::align_val_t{alignof(Header)});
    };
    Info = [](const OrtAllocator* self) -> const OrtMemoryInfo* {
      return static_cast<const ArenaAllocator*>(self)->info;
    };
  }

  Ort::MemoryInfo info = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
};

/// Newer releases send an event as they start, before the API can stop them. Only a variable does.
Ort::Env start_without_telemetry() {
  constexpr const char* variable = "ORT_DISABLE_TELEMETRY";
  const bool is_set = std::getenv(variable) != nullptr;
  if (!is_set) setenv(variable, "1", 0);
  const auto silence = [](void*, OrtLoggingLevel, const char*, const char*, const char*, const char*) {};
  Ort::Env environment(ORT_LOGGING_LEVEL_FATAL, "velours", silence, nullptr);
  environment.DisableTelemetryEvents();
  if (!is_set) unsetenv(variable);
  return environment;
}

}  // namespace

Ort::Env& onnx_environment() {
  // It is never destroyed, as a host's static objects may still hold models.
  static Ort::Env* const environment = [] {
    const std::string_view version = library().GetVersionString();
    if (version.starts_with("1.") && std::strtoul(version.data() + 2, nullptr, 10) < api_version)
      throw Error(fmt::format("ONNX Runtime {} is too old; install 1.{} or newer", version, api_version));
    Ort::InitApi(library().GetApi(api_version));
    auto started = std::make_unique<Ort::Env>(start_without_telemetry());
    static auto* const allocator = new ArenaAllocator;
    Ort::ThrowOnError(Ort::GetApi().RegisterAllocator(*started, allocator));
    return started.release();
  }();
  return *environment;
}

bool onnx_runtime_has_cuda() {
  onnx_environment();
  return contains(Ort::GetAvailableProviders(), "CUDAExecutionProvider");
}

std::string describe_onnx_runtime() {
  const bool has_cuda = onnx_runtime_has_cuda();
  return fmt::format("{}, {}", library().GetVersionString(), has_cuda ? "with CUDA" : "for the CPU alone");
}

}  // namespace velours::model
