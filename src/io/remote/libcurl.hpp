#pragma once

#include <curl/curl.h>

#include <memory>
#include <string>

#include "base/shared_library.hpp"

namespace velours::remote {

/// Loaded for the first URL or mail. Linked, it would bring its OpenSSL into every host, and one that holds an older
/// OpenSSL could not load Velours at all.
class Libcurl {
  SharedLibrary library_{"libcurl.so.4"};

 public:
// NOLINTNEXTLINE(bugprone-macro-parentheses): it names a member
#define VELOURS_FROM_LIBCURL(name) decltype(&curl_##name) name = library_.find<decltype(curl_##name)>("curl_" #name)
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
