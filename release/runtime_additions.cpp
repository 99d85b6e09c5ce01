// What libstdc++ has gained since GCC 12, as far as a packaged file calls it. A process can hold only one libstdc++,
// and that of a host such as PHP or Python is the system's.
#include <cxxabi.h>

#include <exception>
#include <ios>
#include <string>

namespace {

// Since GCC 13, code leaves it to libstdc++ to set up std::cout and its kin.
const std::ios_base::Init standard_streams;

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the names are GCC's
template void std::basic_string<char>::_M_replace_cold(char*, std::size_t, const char*, std::size_t, std::size_t);

/// Never called: it only marks code that counts on `standard_streams`.
extern "C" void _ZSt21ios_base_library_initv() {}

extern "C" [[noreturn]] void __cxa_call_terminate(void* exception) noexcept {
  if (exception != nullptr) abi::__cxa_begin_catch(exception);
  std::terminate();
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
