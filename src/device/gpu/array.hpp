#pragma once

#include <span>
#include <vector>

#include "engine/gpu.hpp"

namespace velours::gpu {

/// Values in a GPU's memory, which only kernels can read. Copies share them.
template <class T>
class Array {
 public:
  Array() = default;
  Array(Gpu& gpu, std::size_t size) : memory_(size > 0 ? gpu.allocate(size * sizeof(T)) : nullptr), size_(size) {}

  static Array zeros(Gpu& gpu, std::size_t size) {
    Array array(gpu, size);
    if (size > 0) gpu.clear(array.data(), size * sizeof(T));
    return array;
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_ = 0;
};

template <class T>
Array<T> upload(Gpu& gpu, const std::vector<T>& values) {
  Array<T> array(gpu, values.size());
  if (!values.empty()) gpu.upload(array.data(), values.data(), values.size() * sizeof(T));
  return array;
}

template <class T>
std::vector<T> download(Gpu& gpu, const T* device, std::size_t count) {
  std::vector<T> values(count);
  if (count > 0) gpu.download(values.data(), device, count * sizeof(T));
  return values;
}

template <class T>
std::vector<T> download(Gpu& gpu, const Array<T>& array) {
  return download(gpu, array.data(), array.size());
}

}  // namespace velours::gpu
