#pragma once

#include <dlfcn.h>

#include <filesystem>

namespace velours {

/// The library or program that holds a function, with its links followed.
inline std::filesystem::path file_holding(auto* function) {
  Dl_info loaded{};
  dladdr(reinterpret_cast<const void*>(function), &loaded);
  return std::filesystem::weakly_canonical(loaded.dli_fname);
}

}  // namespace velours
