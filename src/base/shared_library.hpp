#pragma once

#include <dlfcn.h>

#include <string>

#include "velours/error.hpp"

namespace velours {

/// As dlopen. A package's own copy comes first: it has a prefix, so that it and the host's are never mistaken.
inline void* open_library(const std::string& file) {
  void* bundled = dlopen(("velours-" + file).c_str(), RTLD_NOW);
  return bundled != nullptr ? bundled : dlopen(file.c_str(), RTLD_NOW);
}

/// A library that is loaded when it is first needed, and stays. Linked, it would come into every host.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::string& file) : file_(file), handle_(open_library(file)) {}

  /// Throws Error if the library or the function is missing.
  template <class Function>
  Function* find(const char* name) const {
    void* function = handle_ != nullptr ? dlsym(handle_, name) : nullptr;
    if (function == nullptr) throw Error(file_.substr(0, file_.find('.')) + " cannot be loaded: " + dlerror());
    return reinterpret_cast<Function*>(function);
  }

 private:
  std::string file_;
  void* handle_;
};

}  // namespace velours
