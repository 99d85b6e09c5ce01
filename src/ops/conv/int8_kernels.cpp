#include <array>

#include "ops/conv/kernels.hpp"

#if defined(__x86_64__)
#include "ops/conv/direct.hpp"
#include "ops/conv/epilogue.hpp"
#include "ops/conv/winograd.hpp"
#endif

namespace velours::conv {
#if defined(__x86_64__)
namespace {

/// An element is a group of inputs of the type `CopyType`, or of their weights. Without VNNI, bytes are widened: AVX2's
/// product of bytes saturates at 16 bits.
template <class VectorsType, class CopyType>
struct IntegerProduct {
  using Vectors = VectorsType;
  using Copy = CopyType;
  using Element = std::uint32_t;
  using Vector = typename Vectors::Sums;

  VELOURS_INLINE static int group_at(const Element* left) {
    int group = 0;
    std::memcpy(&group, left, sizeof(group));
    return group;
  }
};

// NOLINTBEGIN(portability-simd-intrinsics)
template <class Copy, bool HasVnni>
struct Product256 : IntegerProduct<Vectors256, Copy> {
  using Vector = Vectors256::Sums;

  VELOURS_TARGET("avx2")
  static void add(Vector& sums, const std::uint32_t* left, const Vector& right)
    requires(!HasVnni)
  {
    const __m256i groups = _mm256_set1_epi32(Product256::group_at(left));
    sums += reinterpret_cast<Vector>(_mm256_madd_epi16(groups, reinterpret_cast<__m256i>(right)));
  }

  VELOURS_TARGET("avx2,avxvnni")
  static void add(Vector& sums, const std::uint32_t* left, const Vector& right)
    requires HasVnni
  {
    const __m256i groups = _mm256_set1_epi32(Product256::group_at(left));
    const auto before = reinterpret_cast<__m256i>(sums);
    const auto weights = reinterpret_cast<__m256i>(right);
    sums = reinterpret_cast<Vector>(sizeof(Copy) == 1 ? _mm256_dpbusd_epi32(before, groups, weights)
                                                      : _mm256_dpwssd_epi32(before, groups, weights));
  }
};

template <class Copy, bool HasVnni>
struct Product512 : IntegerProduct<Vectors512, Copy> {
  using Vector = Vectors512::Sums;

  VELOURS_TARGET("avx512bw")
  static void add(Vector& sums, const std::uint32_t* left, const Vector& right)
    requires(!HasVnni)
  {
    const __m512i groups = _mm512_set1_epi32(Product512::group_at(left));
    sums += reinterpret_cast<Vector>(_mm512_madd_epi16(groups, reinterpret_cast<__m512i>(right)));
  }

  VELOURS_TARGET("avx512bw,avx512vnni")
  static void add(Vector& sums, const std::uint32_t* left, const Vector& right)
    requires HasVnni
  {
    const __m512i groups = _mm512_set1_epi32(Product512::group_at(left));
    const auto before = reinterpret_cast<__m512i>(sums);
    const auto weights = reinterpret_cast<__m512i>(right);
    sums = reinterpret_cast<Vector>(sizeof(Copy) == 1 ? _mm512_dpbusd_epi32(before, groups, weights)
                                                      : _mm512_dpwssd_epi32(before, groups, weights));
  }
};
// NOLINTEND(portability-simd-intrinsics)

template <class Product>
struct IntegerArithmetic {
  using Micro = Microkernel<Product>;
  using Input = std::uint8_t;
  using Copy = typename Product::Copy;
  using Vectors = typename Product::Vectors;

  VELOURS_INLINE IntegerArithmetic(const Int8Convolution& convolution, const Input* bytes, const Task& task)
      : input(bytes),
        weights(convolution.weights.data()),
        starts(convolution.offsets.data()),
        scales(convolution.scales.data()),
        bias(convolution.bias.data()),
        epilogue(task.layer, task.operands),
        padding(static_cast<Input>(convolution.input.zero_point)) {}

  template <int Most>
  VELOURS_INLINE void write(std::int64_t pixel, int count, std::ptrdiff_t channel,
                            const typename Micro::Vector* sums) const {
    using Floats = typename Vectors::Floats;
    Floats values[Most];
    for (int i = 0; i < Most; ++i) {
      values[i] = __builtin_convertvector(reinterpret_cast<typename Vectors::Ints>(sums[i]), Floats) *
                      *reinterpret_cast<const Floats*>(scales + channel) +
                  *reinterpret_cast<const Floats*>(bias + channel);
    }
    epilogue.template write<Most>(pixel, count, channel, values);
  }

  const Input* input;
  const std::uint32_t* weights;
  const std::uint32_t* starts;
  const float* scales;
  const float* bias;
  Epilogue<Vectors> epilogue;
  Input padding;
};

/// The polynomials are taken at 0, ±1, ±2 and infinity, where transformed inputs and weights fit in 16 bits. The
/// divisions are put off to the end, so each result is 24² times too large, and has wrapped around at 32 bits.
template <class Vectors>
struct IntegerTransforms {
  using Inputs = Vectors256::Words;
  using Weights = typename Vectors::Words;
  using Sums = typename Vectors::Sums;
  static constexpr std::ptrdiff_t input_step = Vectors256::lanes;
  static constexpr std::ptrdiff_t weight_step = Vectors::lanes;
  static constexpr std::int16_t weight_factors[points][3] = {{1, 0, 0}, {1, 1, 1},  {1, -1, 1},
                                                             {1, 2, 4}, {1, -2, 4}, {0, 0, 1}};

  VELOURS_INLINE static void load(Inputs& values, const std::uint8_t* input) {
    values = __builtin_convertvector(*reinterpret_cast<const Vectors512::Bytes*>(input), Inputs);
  }

  VELOURS_INLINE static void load_weights(Weights& values, const std::uint32_t* from) {
    std::memcpy(&values, from, sizeof(values));
  }
  VELOURS_INLINE static void store(std::uint32_t* to, const auto& values) { std::memcpy(to, &values, sizeof(values)); }

  VELOURS_INLINE static void spread_inputs(const Inputs* d, Inputs* out) {
    const Inputs even_near = d[4] - 4 * d[2];
    const Inputs odd_near = d[3] - 4 * d[1];
    const Inputs even_far = d[4] - d[2];
    const Inputs odd_far = d[3] - d[1];
    out[0] = 4 * (d[0] - d[2]) + even_far;
    out[1] = even_near + odd_near;
    out[2] = even_near - odd_near;
    out[3] = even_far + 2 * odd_far;
    out[4] = even_far - 2 * odd_far;
    out[5] = d[5] - d[3] - 4 * odd_far;
  }

  VELOURS_INLINE static void spread_weights(const Weights* g, Weights* out) {
    const Weights even_near = g[0] + g[2];
    const Weights even_far = g[0] + 4 * g[2];
    out[0] = g[0];
    out[1] = even_near + g[1];
    out[2] = even_near - g[1];
    out[3] = even_far + 2 * g[1];
    out[4] = even_far - 2 * g[1];
    out[5] = g[2];
  }

  VELOURS_INLINE static void gather_outputs(const Sums* m, Sums* out) {
    const Sums even_near = 4 * (m[1] + m[2]);
    const Sums odd_near = 4 * (m[1] - m[2]);
    const Sums even_far = m[3] + m[4];
    const Sums odd_far = m[3] - m[4];
    out[0] = 6 * m[0] - even_near + even_far;
    out[1] = 2 * odd_far - odd_near;
    out[2] = 4 * even_far - even_near;
    out[3] = 8 * (odd_far + 3 * m[5]) - odd_near;
  }

  /// Divides by 24² = 9 × 64. Nine has an inverse modulo 2³², so only the 64 costs bits, and 26 are left.
  VELOURS_INLINE static void finish(Sums& sums) {
    constexpr std::uint32_t ninth = 954'437'177;
    static_assert(ninth * 9 == 1 && tile_sum_limit == 1 << (31 - 6));
    sums = reinterpret_cast<Sums>(reinterpret_cast<typename Vectors::Ints>(sums * ninth) >> 6);
  }
};

template <template <class, bool> class Product, bool HasVnni>
VELOURS_INLINE void convolve_integers(const Int8Convolution& convolution, const std::uint8_t* input, const Task& task) {
  if constexpr (HasVnni) {
    if (convolution.has_quads)
      return convolve_directly(IntegerArithmetic<Product<std::uint8_t, true>>(convolution, input, task), task);
  }
  using Arithmetic = IntegerArithmetic<Product<std::int16_t, HasVnni>>;
  const Arithmetic arithmetic(convolution, input, task);
  if (task.in_tiles) {
    Winograd<Arithmetic, IntegerTransforms<typename Arithmetic::Vectors>>(arithmetic, task).run();
  } else {
    convolve_directly(arithmetic, task);
  }
}

VELOURS_TARGET("avx2,fma")
void with_avx2(const Int8Convolution& convolution, const std::uint8_t* input, const Task& task) {
  convolve_integers<Product256, false>(convolution, input, task);
}

VELOURS_TARGET("avx2,fma,avxvnni")
void with_avx_vnni(const Int8Convolution& convolution, const std::uint8_t* input, const Task& task) {
  convolve_integers<Product256, true>(convolution, input, task);
}

VELOURS_TARGET("avx512bw")
void with_avx512(const Int8Convolution& convolution, const std::uint8_t* input, const Task& task) {
  convolve_integers<Product512, false>(convolution, input, task);
}

VELOURS_TARGET("avx512bw,avx512vnni")
void with_avx512_vnni(const Int8Convolution& convolution, const std::uint8_t* input, const Task& task) {
  convolve_integers<Product512, true>(convolution, input, task);
}

}  // namespace

void run_kernel(const Int8Convolution& convolution, const std::uint8_t* input, const Task& task) {
  constexpr std::array kernels{with_avx2, with_avx_vnni, with_avx512, with_avx512_vnni, with_avx512_vnni};
  kernels.at(static_cast<std::size_t>(convolution.instruction_set))(convolution, input, task);
}
#else
void run_kernel(const Int8Convolution&, const std::uint8_t*, const Task&) {}  // no instruction set leads here
#endif

}  // namespace velours::conv
