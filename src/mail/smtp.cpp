#include "mail/smtp.hpp"

#ifdef VELOURS_MAIL
#include <curl/curl.h>
#include <dlfcn.h>
#endif

#include <array>
#include <memory>

namespace velours::mail {

#ifndef VELOURS_MAIL

void expect_libcurl() { throw Error("this Velours was built without mail; build it with libcurl"); }

void send(const Server& /*server*/, const std::string& /*from*/, const std::string& /*to*/, std::string_view /*mime*/) {
  expect_libcurl();
}

#else

namespace {

/// Loaded for the first step that sends. Linked, it would bring its OpenSSL into every host, and one that holds an
/// older OpenSSL could not load Velours at all.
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
  VELOURS_FROM_LIBCURL(easy_setopt);
  VELOURS_FROM_LIBCURL(easy_perform);
  VELOURS_FROM_LIBCURL(easy_getinfo);
  VELOURS_FROM_LIBCURL(easy_strerror);
  VELOURS_FROM_LIBCURL(easy_cleanup);
  VELOURS_FROM_LIBCURL(slist_append);
  VELOURS_FROM_LIBCURL(slist_free_all);
};

const Libcurl& libcurl() {
  static const Libcurl loaded;
  return loaded;
}

std::size_t read_piece(char* buffer, std::size_t size, std::size_t count, void* unread) {
  auto& rest = *static_cast<std::string_view*>(unread);
  const std::size_t length = rest.copy(buffer, size * count);
  rest.remove_prefix(length);
  return length;
}

/// libcurl's text never holds the password.
[[noreturn]] void fail(CURLcode code, const std::string& detail, long reply) {
  switch (code) {
    case CURLE_OUT_OF_MEMORY:
      throw std::bad_alloc();
    case CURLE_LOGIN_DENIED:
      throw Error("the server refused the user or the password");
    case CURLE_USE_SSL_FAILED:
      throw Error("the server does not offer STARTTLS; if it wants TLS from the start, set `security: tls`");
    case CURLE_PEER_FAILED_VERIFICATION:
      throw Error("the server's certificate is not trusted (" + detail + "); for a private authority, set `ca_file`");
    case CURLE_SSL_CONNECT_ERROR:
      throw Error("TLS did not start (" + detail + "); port 587 mostly takes `security: starttls`, and 465 `tls`");
    default:
      break;
  }
  constexpr long first_refusal = 400;
  constexpr long login_needed = 530;
  if (reply == login_needed) throw Error("the server wants a login, over TLS; set `user`");
  if (reply >= first_refusal) throw Refused("the server answered " + std::to_string(reply) + " (" + detail + ")");
  throw Error(detail);
}

}  // namespace

void expect_libcurl() { libcurl(); }

void send(const Server& server, const std::string& from, const std::string& to, std::string_view mime) {
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> recipients(
      libcurl().slist_append(nullptr, ("<" + to + ">").c_str()), libcurl().slist_free_all);
  std::array<char, CURL_ERROR_SIZE> detail{};
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(libcurl().easy_init(), libcurl().easy_cleanup);
  if (!curl || !recipients) throw std::bad_alloc();
  const auto set = [&](CURLoption option, auto value) {
    if (const CURLcode code = libcurl().easy_setopt(curl.get(), option, value); code != CURLE_OK)
      fail(code, libcurl().easy_strerror(code), 0);
  };

  set(CURLOPT_ERRORBUFFER, detail.data());
  set(CURLOPT_URL, ((server.security == Security::tls ? "smtps://" : "smtp://") + server.host_and_port).c_str());
  set(CURLOPT_PROXY, "");  // not that of the environment, which is for the web
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 30L);
  set(CURLOPT_TIMEOUT, 600L);
  if (server.security != Security::none) set(CURLOPT_USE_SSL, static_cast<long>(CURLUSESSL_ALL));
  if (!server.ca_file.empty()) set(CURLOPT_CAINFO, server.ca_file.c_str());
  if (!server.user.empty()) {
    set(CURLOPT_USERNAME, server.user.c_str());
    set(CURLOPT_PASSWORD, server.password.c_str());
  }
  set(CURLOPT_MAIL_FROM, ("<" + from + ">").c_str());
  set(CURLOPT_MAIL_RCPT, recipients.get());
  set(CURLOPT_UPLOAD, 1L);
  set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(mime.size()));
  set(CURLOPT_READFUNCTION, &read_piece);
  set(CURLOPT_READDATA, &mime);

  const CURLcode code = libcurl().easy_perform(curl.get());
  if (code == CURLE_OK) return;
  long reply = 0;
  libcurl().easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &reply);
  fail(code, detail.front() != '\0' ? detail.data() : libcurl().easy_strerror(code), reply);
}

#endif

}  // namespace velours::mail
