// The two 16-bit formats. Both round to the nearest, and ties to even. A GPU has instructions for that.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "mask/host_device.hpp"

namespace velours::gpu {

struct Bf16 {
  std::uint16_t bits;
};

struct Fp16 {
  std::uint16_t bits;
};

VELOURS_HOST_DEVICE inline float widened(float value) { return value; }
VELOURS_HOST_DEVICE inline void store(float& to, float value) { to = value; }

VELOURS_HOST_DEVICE inline float widened(Bf16 number) {
  const std::uint32_t bits = std::uint32_t{number.bits} << 16U;
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

VELOURS_HOST_DEVICE inline void store(Bf16& to, float value) {
  std::uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  const bool is_nan = (bits & 0x7FFF'FFFFU) > 0x7F80'0000U;
  to.bits = static_cast<std::uint16_t>(is_nan ? 0x7FC0U : (bits + 0x7FFFU + (bits >> 16U & 1U)) >> 16U);
}

VELOURS_HOST_DEVICE inline float widened(Fp16 number) {
  float value = 0;
#ifdef __CUDA_ARCH__
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(number.bits));
  return value;
#else
  const int exponent = number.bits >> 10 & 31;
  const int fraction = number.bits & 1023;
  value = std::ldexp(static_cast<float>(exponent == 0 ? 2 * fraction : 1024 + fraction), exponent - 25);
  if (exponent == 31) value = fraction == 0 ? INFINITY : NAN;
  return number.bits >> 15 == 0 ? value : -value;
#endif
}

VELOURS_HOST_DEVICE inline void store(Fp16& to, float value) {
#ifdef __CUDA_ARCH__
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(to.bits) : "f"(value));
#else
  int bits = std::isnan(value) ? 0x7E00 : 0x7C00;
  if (const float size = std::abs(value); size < 65536) {
    // The leading 1 of the rounded number, and any carry, add to the exponent.
    const int exponent = greater(std::ilogb(size), -14);
    bits = (exponent + 14) * 1024 + static_cast<int>(std::lrint(std::ldexp(size, 10 - exponent)));
  }
  to.bits = static_cast<std::uint16_t>(std::signbit(value) ? 0x8000 + bits : bits);
#endif
}

}  // namespace velours::gpu
