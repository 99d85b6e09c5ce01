// What follows a layer's sums, while they are in registers.
#pragma once

#include <cstring>
#include <numbers>

#include "ops/conv/task.hpp"
#include "ops/conv/vectors.hpp"

namespace velours::conv {

/// Adds the residual, activates, and stores in any format. It copies the task's fields, which the compiler would
/// otherwise read again after each store.
template <class Vectors>
class Epilogue {
 public:
  using Floats = typename Vectors::Floats;

  VELOURS_INLINE Epilogue(const Layer& layer, const Operands& operands)
      : output_(static_cast<std::byte*>(operands.output)),
        residual_(static_cast<const std::byte*>(operands.residual)),
        output_step_(operands.output_format.type),
        residual_step_(operands.residual_format.type),
        output_factor_(1 / operands.output_format.quantization.scale),
        output_offset_(static_cast<float>(operands.output_format.quantization.zero_point) + 0.5F),
        residual_quantization_(operands.residual_format.quantization),
        channels_(layer.outputs),
        activation_(operands.activates ? layer.activation : Activation::none),
        adds_first_(residual_ != nullptr && !layer.adds_last),
        adds_last_(residual_ != nullptr && layer.adds_last) {
    const bool clips_at_zero = output_step_ == Format::uint8 && operands.output_format.quantization.zero_point == 0;
    if (activation_ == Activation::relu && clips_at_zero && !adds_last_) activation_ = Activation::none;
  }

  VELOURS_INLINE void prefetch(std::int64_t pixel, std::ptrdiff_t channel) const {
    __builtin_prefetch(output_ + (pixel * channels_ + channel) * output_step_, 1);
    if (residual_ != nullptr) __builtin_prefetch(residual_ + (pixel * channels_ + channel) * residual_step_);
  }

  /// Writes one vector for each of `count` pixels in a row, as far as the layer has such channels. It changes `sums`.
  template <int Most>
  VELOURS_INLINE void write(std::int64_t pixel, int count, std::ptrdiff_t channel, Floats* sums) const {
    std::ptrdiff_t offset = pixel * channels_ + channel;
    if (count == Most && channel + lanes <= channels_) [[likely]] {
      return finish<Most>(sums, residual_ != nullptr ? residual_ + offset * residual_step_ : nullptr,
                          output_ + offset * output_step_);
    }
    const std::ptrdiff_t width = std::min(channels_ - channel, std::ptrdiff_t{lanes});
    if (width <= 0) return;
    Floats spilled[Most];  // so that `sums` can stay in registers
    for (int i = 0; i < Most; ++i) spilled[i] = sums[i];
#pragma GCC unroll 1
    for (int i = 0; i < count; ++i, offset += channels_) {
      alignas(float) std::byte part[sizeof(Floats)] = {};
      if (residual_ != nullptr) std::memcpy(part, residual_ + offset * residual_step_, width * residual_step_);
      finish<1>(&spilled[i], part, part);
      std::memcpy(output_ + offset * output_step_, part, width * output_step_);
    }
  }

 private:
  using Ints = typename Vectors::Ints;
  using Bits = typename Vectors::Sums;
  using Halves = typename Vectors::Halves;
  using Bytes = typename Vectors::Bytes;
  static constexpr std::ptrdiff_t lanes = Vectors::lanes;

  /// Each choice is made once for all the vectors. A NaN passes either activation.
  template <int Count>
  VELOURS_INLINE void finish(Floats* values, const std::byte* residual, std::byte* output) const {
    if (adds_first_) add<Count>(values, residual);
    if (activation_ == Activation::relu) {
      for (int i = 0; i < Count; ++i) Vectors::at_least(values[i], 0);
    } else if (activation_ == Activation::silu) {
      silu<Count>(values);
    }
    if (adds_last_) add<Count>(values, residual);
    if (output_step_ == Format::float32) {
      for (int i = 0; i < Count; ++i) *reinterpret_cast<Floats*>(output + 4 * channels_ * i) = values[i];
    } else if (output_step_ == Format::bf16) {
      for (int i = 0; i < Count; ++i) store(values[i], *reinterpret_cast<Halves*>(output + 2 * channels_ * i));
    } else {
      for (int i = 0; i < Count; ++i) store(values[i], *reinterpret_cast<Bytes*>(output + channels_ * i));
    }
  }

  /// Rounds halves to even. If that carries a NaN over into the sign, it is taken back.
  VELOURS_INLINE static void store(const Floats& values, Halves& halves) {
    const auto bits = reinterpret_cast<Bits>(values);
    const Bits rounded = bits + 0x7FFF + (bits >> 16 & 1);
    halves = __builtin_convertvector((rounded >> 16) - ((rounded ^ bits) >> 31), Halves);
  }

  VELOURS_INLINE void store(const Floats& values, Bytes& bytes) const {
    Floats steps = values * output_factor_ + output_offset_;
    Vectors::at_most(steps, 255);
    Vectors::at_least(steps, 0);
    bytes = __builtin_convertvector(__builtin_convertvector(steps, Ints), Bytes);
  }

  template <int Count>
  VELOURS_INLINE void add(Floats* values, const std::byte* residual) const {
    if (residual_step_ == Format::float32) return add<Count>(values, reinterpret_cast<const float*>(residual));
    if (residual_step_ == Format::bf16) return add<Count>(values, reinterpret_cast<const Bf16*>(residual));
    const auto [scale, zero_point] = residual_quantization_;
    for (int i = 0; i < Count; ++i) {
      const Ints steps = __builtin_convertvector(*reinterpret_cast<const Bytes*>(residual + channels_ * i), Ints);
      values[i] += __builtin_convertvector(steps - zero_point, Floats) * scale;
    }
  }

  template <int Count, class Value>
  VELOURS_INLINE void add(Floats* values, const Value* residual) const {
    for (int i = 0; i < Count; ++i) {
      Floats added;
      load<Vectors>(added, residual + channels_ * i);
      values[i] += added;
    }
  }

  /// x / (1 + e⁻ˣ). The power is 2ⁿ for a whole n, times a minimax polynomial of the remainder, which is right to 1e-7.
  /// Each stage goes over all the vectors, as one vector's stages would wait for each other.
  template <int Count>
  VELOURS_INLINE static void silu(Floats* x) {
    constexpr float rounder = 0x1.8p23F + 127;  // a sum with this ends in the bits of 2ⁿ's exponent
    constexpr float largest = 80;
    Floats shifted[Count];
    Floats rest[Count];
    Floats series[Count];
    for (int i = 0; i < Count; ++i) {
      rest[i] = x[i];
      Vectors::at_most(rest[i], largest);
      Vectors::at_least(rest[i], -largest);
    }
    for (int i = 0; i < Count; ++i) shifted[i] = rounder - rest[i] * std::numbers::log2e_v<float>;
    for (int i = 0; i < Count; ++i) rest[i] += (shifted[i] - rounder) * std::numbers::ln2_v<float>;
    for (int i = 0; i < Count; ++i) series[i] = rest[i] * -0.008290307F + 0.041897975F;
#pragma GCC unroll 4
    for (const float factor : {-0.16667637F, 0.4999915F, -0.9999997F, 1.0F}) {
      for (int i = 0; i < Count; ++i) series[i] = series[i] * rest[i] + factor;
    }
    for (int i = 0; i < Count; ++i)
      x[i] /= 1 + series[i] * reinterpret_cast<Floats>(reinterpret_cast<Bits>(shifted[i]) << 23);
  }

  std::byte* output_;
  const std::byte* residual_;
  std::ptrdiff_t output_step_;  // bytes to a value
  std::ptrdiff_t residual_step_;
  float output_factor_;
  float output_offset_;
  Quantization residual_quantization_;
  std::ptrdiff_t channels_;
  Activation activation_;
  bool adds_first_;
  bool adds_last_;
};

}  // namespace velours::conv
