// Our calls of the CUDA runtime. Each throws OutOfGpuMemory or GpuError if it fails, and works on the current GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "velours/photo.hpp"

namespace velours::gpu {
struct Kernel;
}

namespace velours::cuda {

using Stream = void*;
/// Gives memory that lasts until the call returns.
using Scratch = std::function<void*(std::size_t)>;

/// At least 1. Throws GpuError with the reason if there is no driver or no GPU.
int device_count();

struct Card {
  std::string name;
  std::string uuid;
  int architecture = 0;  ///< Such as 86.
  std::int64_t bytes = 0;
  int driver_version = 0;  ///< The newest CUDA that it runs, such as 13010 for 13.1.
};

Card card_of(int index);

/// Makes the GPU's context, and leaves the current GPU as it is.
void start_device(int index);
void choose_device(int index);

/// None if the GPU has failed.
std::optional<std::size_t> free_bytes();

void clear(void* device, std::size_t bytes, Stream stream);
void upload(void* device, const void* host, std::size_t bytes, Stream stream);
/// Waits for the stream.
void download(void* host, const void* device, std::size_t bytes, Stream stream);

void launch(const gpu::Kernel& kernel, std::int64_t threads, Stream stream);
void scan(std::int64_t* values, std::int64_t count, const Scratch& scratch, Stream stream);
void sort(const std::uint64_t* keys, const int* values, std::uint64_t* sorted_keys, int* sorted_values,
          std::int64_t count, int bits, const Scratch& scratch, Stream stream);

/// The GPU that holds the frame, once `stream` has finished writing it. Throws Error if no GPU holds it.
int await_frame(const Frame& frame, Stream stream);
/// `host` gets the rows without gaps.
void download_frame(std::uint8_t* host, const Frame& frame, int gpu);

}  // namespace velours::cuda
