// Each kernel is written once, and inlined into one function for each instruction set. The tests define the last two
// macros first, to run every set in emulation.
#pragma once

#define VELOURS_INLINE [[gnu::always_inline]] inline

#if defined(__x86_64__) && !defined(VELOURS_TARGET)
#include <immintrin.h>
#define VELOURS_TARGET(features) [[gnu::target(features), gnu::flatten]]
#define VELOURS_CPU_HAS(feature) __builtin_cpu_supports(feature)
#endif
