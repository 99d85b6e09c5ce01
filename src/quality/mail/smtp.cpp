#include "quality/mail/smtp.hpp"

#ifdef VELOURS_MAIL
#include "io/remote/libcurl.hpp"
#endif

#include <array>

namespace velours::mail {

#ifndef VELOURS_MAIL

void expect_libcurl() { throw Error("this Velours was built without mail; build it with libcurl"); }

void send(const Server& /*server*/, const std::string& /*from*/, const std::string& /*to*/, std::string_view /*mime*/) {
  expect_libcurl();
}

#else

namespace {

using remote::libcurl;

std::size_t read_piece(char* buffer, std::size_t size, std::size_t count, void* unread) {
  auto& rest = *static_cast<std::string_view*>(unread);
  const std::size_t length = rest.copy(buffer, size * count);
  rest.remove_prefix(length);
  return length;
}

/// libcurl's text never holds the password.
[[noreturn]] void fail(CURLcode code, const std::string& detail, long reply) {
  constexpr long first_refusal = 400;
  constexpr long first_lasting_refusal = 500;
  constexpr long login_needed = 530;
  const std::string answer = reply == 0 ? "" : " (its last answer was " + std::to_string(reply) + ")";
  switch (code) {
    case CURLE_OUT_OF_MEMORY:
      throw std::bad_alloc();
    case CURLE_LOGIN_DENIED:
      throw Error("the server refused the user or the password" + answer);
    case CURLE_USE_SSL_FAILED:
      throw Error("the server does not offer STARTTLS" + answer +
                  "; if it wants TLS from the start, set `security: tls`");
    case CURLE_PEER_FAILED_VERIFICATION:
      throw Error("the server's certificate is not trusted (" + detail + "); for a private authority, set `ca_file`");
    case CURLE_SSL_CONNECT_ERROR:
      throw Error("TLS did not start (" + detail + "); port 587 mostly takes `security: starttls`, and 465 `tls`");
    default:
      break;
  }
  if (reply == login_needed) throw Error("the server wants a login, over TLS" + answer + "; set `user`");
  if (reply >= first_refusal)
    throw Refused("the server answered " + std::to_string(reply) + " (" + detail + ")", reply >= first_lasting_refusal);
  throw Error(reply == 0 ? detail : detail + " (the server's last answer was " + std::to_string(reply) + ")");
}

}  // namespace

void expect_libcurl() { libcurl(); }

void send(const Server& server, const std::string& from, const std::string& to, std::string_view mime) {
  const auto recipients = remote::owned(libcurl().slist_append(nullptr, ("<" + to + ">").c_str()));
  std::array<char, CURL_ERROR_SIZE> detail{};
  const auto curl = remote::owned(libcurl().easy_init());
  const auto set = [&](CURLoption option, auto value) { remote::set_option(curl.get(), option, value); };

  set(CURLOPT_ERRORBUFFER, detail.data());
  set(CURLOPT_URL, ((server.security == Security::tls ? "smtps://" : "smtp://") + server.host_and_port).c_str());
  set(CURLOPT_PROXY, "");  // not that of the environment, which is for the web
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 30L);
  // RFC 5321 gives a server ten minutes to accept a mail: giving up sooner sends it twice. libcurl may count the upload
  // into that wait, so a slow line gets its time on top.
  constexpr long slowest_bytes_per_second = 4000;
  const long patience = 600 + static_cast<long>(mime.size()) / slowest_bytes_per_second;
  set(CURLOPT_SERVER_RESPONSE_TIMEOUT, patience);
  set(CURLOPT_TIMEOUT, patience + 300);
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
