// For code that runs on the CPU and in CUDA kernels alike. Of the standard library it may use only <cmath>.
#pragma once

#ifdef __CUDACC__
#define VELOURS_HOST_DEVICE __host__ __device__
#else
#define VELOURS_HOST_DEVICE
#endif

namespace velours {

/// As std::min and std::max, which a kernel cannot call.
template <class T>
VELOURS_HOST_DEVICE T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
VELOURS_HOST_DEVICE T greater(T a, T b) {
  return a < b ? b : a;
}

}  // namespace velours
