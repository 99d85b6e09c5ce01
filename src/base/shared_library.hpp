#pragma once

#include <dlfcn.h>

#include <string>

#include "velours/error.hpp"

namespace velours {

/// A library that is loaded when it is first needed, and stays. Linked, it would come into every host. A package's own
/// copy comes first: its file and its symbols have prefixes, so that it and the host's are never mistaken.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::string& file)
      : file_(file), handle_(dlopen(("velours-" + file).c_str(), RTLD_NOW)), is_bundled_(handle_ != nullptr) {
    if (!is_bundled_) handle_ = dlopen(file.c_str(), RTLD_NOW);
  }

  /// Null if the library or the function is missing, and dlerror then says why.
  [[nodiscard]] void* symbol(const std::string& name) const {
    return handle_ != nullptr ? dlsym(handle_, (is_bundled_ ? "bundled_" + name : name).c_str()) : nullptr;
  }

  /// Throws Error if the library or the function is missing.
  template <class Function>
  Function* find(const char* name) const {
    void* function = symbol(name);
    if (function == nullptr) throw Error(file_.substr(0, file_.find('.')) + " cannot be loaded: " + dlerror());
    return reinterpret_cast<Function*>(function);
  }

 private:
  std::string file_;
  void* handle_;
  bool is_bundled_;
};

}  // namespace velours
