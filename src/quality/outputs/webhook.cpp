#include "quality/outputs/webhook.hpp"

#ifdef VELOURS_WEBHOOKS
#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <openssl/hmac.h>

#include <array>
#include <ctime>

#include "io/remote/libcurl.hpp"
#endif

namespace velours::outputs {

#ifndef VELOURS_WEBHOOKS

void expect_webhooks() { throw Error("this Velours was built without webhooks; build it with libcurl and OpenSSL 3"); }

std::shared_ptr<const Sender> new_sender(Webhook /*webhook*/) { return nullptr; }

#else

namespace {

using remote::libcurl;

struct Libcrypto {
  SharedLibrary library{"libcrypto.so.3"};
  decltype(&HMAC) hmac = library.find<decltype(HMAC)>("HMAC");
  decltype(&EVP_sha256) sha256 = library.find<decltype(EVP_sha256)>("EVP_sha256");
};

const Libcrypto& libcrypto() {
  static const Libcrypto loaded;
  return loaded;
}

std::string signature_of(const std::string& key, const std::string& text) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned length = 0;
  if (libcrypto().hmac(libcrypto().sha256(), key.data(), static_cast<int>(key.size()),
                       reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(),
                       &length) == nullptr)
    throw Error("OpenSSL could not sign it");
  return absl::Base64Escape({reinterpret_cast<const char*>(digest.data()), length});
}

std::size_t discard(char* /*bytes*/, std::size_t size, std::size_t count, void* /*user*/) { return size * count; }

class WebhookSender : public Sender {
 public:
  explicit WebhookSender(Webhook webhook) : webhook_(std::move(webhook)) {}

  void send(const Message& message) const override {
    const auto headers = headers_of(message);
    const auto curl = remote::owned(libcurl().easy_init());
    const auto set = [&](CURLoption option, auto value) { remote::set_option(curl.get(), option, value); };
    set(CURLOPT_URL, webhook_.url.c_str());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, 10L);
    set(CURLOPT_TIMEOUT, 30L);
    if (!webhook_.ca_file.empty()) set(CURLOPT_CAINFO, webhook_.ca_file.c_str());
    set(CURLOPT_USERAGENT, "Velours/" VELOURS_VERSION);
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(message.body.size()));
    set(CURLOPT_POSTFIELDS, message.body.data());
    set(CURLOPT_WRITEFUNCTION, &discard);

    // libcurl's longer messages may repeat the address, and that may hold a token.
    if (const CURLcode code = libcurl().easy_perform(curl.get()); code != CURLE_OK)
      throw Error(libcurl().easy_strerror(code));
    long status = 0;
    libcurl().easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
    const std::string answer = fmt::format("the receiver answered {}", status);
    if (status / 100 == 3) throw Error(answer + ", and a redirect is not followed; name the new address");
    if (status == 400 || status == 409 || status == 413 || status == 422 || status == 500)
      throw Refused(answer, /*lasting=*/false);
    if (status / 100 != 2) throw Error(answer);
  }

 private:
  [[nodiscard]] remote::CurlPointer<curl_slist> headers_of(const Message& message) const {
    const std::time_t now = std::time(nullptr);
    const std::string signature = signature_of(webhook_.key, fmt::format("{}.{}.{}", message.id, now, message.body));
    auto headers = remote::owned(libcurl().slist_append(nullptr, "Content-Type: application/json"));
    for (const std::string& line : {"webhook-id: " + message.id, fmt::format("webhook-timestamp: {}", now),
                                    "webhook-signature: v1," + signature, std::string("Expect:")}) {
      if (libcurl().slist_append(headers.get(), line.c_str()) == nullptr) throw std::bad_alloc();
    }
    return headers;
  }

  Webhook webhook_;
};

}  // namespace

void expect_webhooks() {
  libcurl();
  libcrypto();
}

std::shared_ptr<const Sender> new_sender(Webhook webhook) {
  return std::make_shared<WebhookSender>(std::move(webhook));
}

#endif

}  // namespace velours::outputs
