#include "ops/conv/kernels.hpp"

#if defined(__x86_64__)
#include "ops/conv/depthwise.hpp"
#include "ops/conv/direct.hpp"
#include "ops/conv/epilogue.hpp"
#include "ops/conv/winograd.hpp"
#endif

namespace velours::conv {
#if defined(__x86_64__)
namespace {

template <class Vectors>
struct FloatProduct {
  using Element = float;
  using Vector = typename Vectors::Floats;

  VELOURS_INLINE static void add(Vector& sums, const float* left, const Vector& right) { sums += *left * right; }
};

/// An element is a pair of bf16 inputs, or of their weights.
struct Bf16Product {
  using Element = float;
  using Vector = Vectors512::Floats;

  // NOLINTBEGIN(portability-simd-intrinsics)
  VELOURS_TARGET("avx512bw,avx512bf16") static void add(Vector& sums, const float* left, const Vector& right) {
    int pair = 0;
    std::memcpy(&pair, left, sizeof(pair));
    sums =
        _mm512_dpbf16_ps(sums, reinterpret_cast<__m512bh>(_mm512_set1_epi32(pair)), reinterpret_cast<__m512bh>(right));
  }
  // NOLINTEND(portability-simd-intrinsics)
};

template <class Vectors, class InputType, class CopyType>
struct FloatArithmetic {
  using Input = InputType;
  using Copy = CopyType;  ///< What the microkernel reads an input as.
  using Micro = Microkernel<std::conditional_t<std::is_same_v<Copy, Bf16>, Bf16Product, FloatProduct<Vectors>>>;

  VELOURS_INLINE FloatArithmetic(const Convolution& convolution, const Input* values, const Task& task)
      : input(values),
        weights(static_cast<const float*>(convolution.weights)),
        starts(convolution.bias),
        epilogue(task.layer, task.operands) {}

  const Input* input;
  const float* weights;
  const float* starts;  ///< What each channel's sum starts from.
  Epilogue<Vectors> epilogue;
  Input padding = 0;

  template <int Most>
  VELOURS_INLINE void write(std::int64_t pixel, int count, std::ptrdiff_t channel, typename Micro::Vector* sums) const {
    epilogue.template write<Most>(pixel, count, channel, sums);
  }
};

template <class Vectors>
struct FloatTransforms : TileTransforms<Vectors> {
  using Vector = typename Vectors::Floats;
  using Inputs = Vector;
  using Weights = Vector;
  static constexpr std::ptrdiff_t input_step = Vectors::lanes;
  static constexpr std::ptrdiff_t weight_step = Vectors::lanes;

  VELOURS_INLINE static void load(Vector& values, const auto* input) { conv::load<Vectors>(values, input); }
  VELOURS_INLINE static void load_weights(Vector& values, const float* from) { load(values, from); }
  VELOURS_INLINE static void store(float* to, const Vector& values) { *reinterpret_cast<Vector*>(to) = values; }

  VELOURS_INLINE static void finish(Vector& /*sums*/) {}
};

/// The transforms are still float32, and their results are rounded.
struct Bf16Transforms : FloatTransforms<Vectors512> {
  static constexpr std::ptrdiff_t input_step = Vectors512::lanes / 2;
  static constexpr std::ptrdiff_t weight_step = input_step;

  VELOURS_INLINE static void load_weights(Vector& values, const float* pairs) {
    load(values, reinterpret_cast<const Bf16*>(pairs));
  }

  /// A NaN that comes from bf16 has no low bits, so this cannot carry it away.
  VELOURS_INLINE static void store(float* pairs, const Vector& values) {
    *reinterpret_cast<Vectors512::Halves*>(pairs) =
        __builtin_convertvector((reinterpret_cast<Vectors512::Sums>(values) + 0x8000) >> 16, Vectors512::Halves);
  }
};

template <class Vectors, class Copy = float, class Input>
VELOURS_INLINE void convolve_densely(const Convolution& convolution, const Input* input, const Task& task) {
  using Arithmetic = FloatArithmetic<Vectors, Input, Copy>;
  using Transforms = std::conditional_t<std::is_same_v<Copy, Bf16>, Bf16Transforms, FloatTransforms<Vectors>>;
  const Arithmetic arithmetic(convolution, input, task);
  if (task.in_tiles) {
    Winograd<Arithmetic, Transforms>(arithmetic, task).run();
  } else {
    convolve_directly(arithmetic, task);
  }
}

VELOURS_TARGET("avx2,fma") void with_avx2(const Convolution& convolution, const float* input, const Task& task) {
  if (convolution.is_depthwise) return convolve_depthwise<Vectors256>(convolution, input, task);
  convolve_densely<Vectors256>(convolution, input, task);
}

VELOURS_TARGET("avx512bw,fma") void with_avx512(const Convolution& convolution, const float* input, const Task& task) {
  if (convolution.is_depthwise) return convolve_depthwise<Vectors512>(convolution, input, task);
  convolve_densely<Vectors512>(convolution, input, task);
}

VELOURS_TARGET("avx512bw,avx512bf16")
void with_bf16(const Convolution& convolution, const Bf16* input, const Task& task) {
  if (!has_bf16_weights(task.layer)) return convolve_densely<Vectors512>(convolution, input, task);
  convolve_densely<Vectors512, Bf16>(convolution, input, task);
}

/// As the one pixel of a layer with so many channels. Its time goes into loads, so wider vectors would gain little.
VELOURS_TARGET("avx2,fma") void convert_with_avx2(std::span<const float> values, const Operands& operands) {
  using Floats = Vectors256::Floats;
  const Epilogue<Vectors256> epilogue({.outputs = static_cast<int>(values.size())}, operands);
  std::ptrdiff_t done = 0;
  for (; done + Vectors256::lanes <= std::ssize(values); done += Vectors256::lanes) {
    Floats some = *reinterpret_cast<const Floats*>(values.data() + done);
    epilogue.write<1>(0, 1, done, &some);
  }
  Floats last{};
  std::memcpy(&last, values.data() + done, values.subspan(done).size_bytes());
  epilogue.write<1>(0, 1, done, &last);
}

}  // namespace

void run_kernel(const Convolution& convolution, const float* input, const Task& task) {
  (convolution.instruction_set >= InstructionSet::avx512 ? with_avx512 : with_avx2)(convolution, input, task);
}

void run_kernel(const Convolution& convolution, const Bf16* input, const Task& task) {
  with_bf16(convolution, input, task);
}

void run_kernel(std::span<const float> values, Format format, void* output) {
  convert_with_avx2(values, {.size = {}, .output = output, .output_format = format});
}
#else
// No instruction set leads here.
void run_kernel(const Convolution&, const float*, const Task&) {}
void run_kernel(const Convolution&, const Bf16*, const Task&) {}
void run_kernel(std::span<const float>, Format, void*) {}
#endif

}  // namespace velours::conv
