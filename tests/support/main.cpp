#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

// LLVM's OpenMP leaks a few bytes as it maps the cores of some processors.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): LeakSanitizer's name
extern "C" [[gnu::visibility("default")]] const char* __lsan_default_suppressions() { return "leak:__kmp_allocate"; }
