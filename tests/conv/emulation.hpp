// Stands in for src/ops/conv/target.hpp. The compiler splits wide vectors by itself, and SIMDe has the intrinsics.
#pragma once

#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512/dpbf16.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/dpwssd.h>
#include <simde/x86/avx512/madd.h>
#include <simde/x86/avx512/max.h>
#include <simde/x86/avx512/min.h>
#include <simde/x86/avx512/set1.h>

#define VELOURS_TARGET(features)
#define VELOURS_CPU_HAS(feature) true
