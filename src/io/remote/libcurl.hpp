#pragma once

#include <curl/curl.h>
#include <dlfcn.h>

#include <memory>
#include <string>

#include "velours/error.hpp"

namespace velours::remote {

/// Loaded for the first URL or mail. Linked, it would bring its OpenSSL into every host, and one that holds an older
/// OpenSSL could not load Velours at all.
class Libcurl {
  void* library_ = dlopen("libcurl.so.4", RTLD_NOW);

  template <class Function>
  Function* find(const char* name) {
    void* function = library_ != nullptr ? dlsym(library_, name) : nullptr;
    if (function == nullptr) throw Error(std::string("libcurl cannot be loaded: ") + dlerror());
    return reinterpret_cast<Function*>(function);
  }

 public:
// NOLINTNEXTLINE(bugprone-macro-parentheses): it names a member
#define VELOURS_FROM_LIBCURL(name) decltype(&curl_##name) name = find<decltype(curl_##name)>("curl_" #name)
  VELOURS_FROM_LIBCURL(easy_init);
  VELOURS_FROM_LIBCURL(easy_reset);
  VELOURS_FROM_LIBCURL(easy_setopt);
  VELOURS_FROM_LIBCURL(easy_perform);
  VELOURS_FROM_LIBCURL(easy_getinfo);
  VELOURS_FROM_LIBCURL(easy_header);
  VELOURS_FROM_LIBCURL(easy_escape);
  VELOURS_FROM_LIBCURL(easy_unescape);
  VELOURS_FROM_LIBCURL(easy_strerror);
  VELOURS_FROM_LIBCURL(easy_cleanup);
  VELOURS_FROM_LIBCURL(slist_append);
  VELOURS_FROM_LIBCURL(slist_free_all);
  VELOURS_FROM_LIBCURL(free);
};

inline const Libcurl& libcurl() {
  static const Libcurl loaded;
  return loaded;
}

struct CurlDeleter {
  void operator()(CURL* handle) const { libcurl().easy_cleanup(handle); }
  void operator()(curl_slist* list) const { libcurl().slist_free_all(list); }
  void operator()(char* text) const { libcurl().free(text); }
};

template <class T>
using CurlPointer = std::unique_ptr<T, CurlDeleter>;

/// Takes over what libcurl has allocated.
template <class T>
CurlPointer<T> owned(T* allocated) {
  if (allocated == nullptr) throw std::bad_alloc();
  return CurlPointer<T>(allocated);
}

void set_option(CURL* handle, CURLoption option, auto value) {
  const CURLcode code = libcurl().easy_setopt(handle, option, value);
  if (code == CURLE_OUT_OF_MEMORY) throw std::bad_alloc();
  if (code != CURLE_OK) throw Error(libcurl().easy_strerror(code));
}

}  // namespace velours::remote
