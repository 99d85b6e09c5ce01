#include "io/remote/transfer.hpp"

#include <fmt/format.h>
#include <pugixml.hpp>

#include <algorithm>
#include <array>

#include "base/environment.hpp"
#include "base/text.hpp"

namespace velours::remote {
namespace {

constexpr long ok = 200;
constexpr long not_modified = 304;

long timeout_seconds() {
  const std::optional<double> seconds = parse_number(from_environment({"VELOURS_URL_TIMEOUT"}, "30"));
  if (!seconds || *seconds < 1 || *seconds > 86'400) throw Error("VELOURS_URL_TIMEOUT must be 1 to 86400 seconds");
  return static_cast<long>(*seconds);
}

bool is_passing(CURLcode code) {
  constexpr std::array passing{CURLE_COULDNT_RESOLVE_PROXY,
                               CURLE_COULDNT_RESOLVE_HOST,
                               CURLE_COULDNT_CONNECT,
                               CURLE_OPERATION_TIMEDOUT,
                               CURLE_PARTIAL_FILE,
                               CURLE_GOT_NOTHING,
                               CURLE_SEND_ERROR,
                               CURLE_RECV_ERROR,
                               CURLE_SSL_CONNECT_ERROR,
                               CURLE_HTTP2,
                               CURLE_HTTP2_STREAM};
  return std::ranges::count(passing, code) > 0;
}

class Transfer {
 public:
  Transfer(CURL* handle, const Request& request, const Download& download)
      : handle_(handle), request_(request), download_(download) {}

  Reply run() {
    prepare();
    download_.begin();
    const CURLcode code = libcurl().easy_perform(handle_);
    if (thrown_) std::rethrow_exception(thrown_);
    if (code != CURLE_OK && !cut_off_refusal_) fail(code);
    const bool is_conditional = !download_.known.etag.empty() || !download_.known.last_modified.empty();
    if (status() == not_modified && is_conditional) return {true, download_.known};
    if (status() != ok) refuse();
    return {false, {header("ETag"), header("Last-Modified")}, tells_its_end()};
  }

 private:
  void set(CURLoption option, auto value) { set_option(handle_, option, value); }

  void prepare() {
    set(CURLOPT_ERRORBUFFER, detail_.data());
    set(CURLOPT_URL, request_.url.c_str());
    set(CURLOPT_USERAGENT, "velours/" VELOURS_VERSION);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, timeout_seconds());
    set(CURLOPT_LOW_SPEED_TIME, timeout_seconds());
    set(CURLOPT_LOW_SPEED_LIMIT, 1000L);
    set(CURLOPT_MAXFILESIZE_LARGE, static_cast<curl_off_t>(download_.max_bytes));
    set(CURLOPT_WRITEFUNCTION, &Transfer::receive);
    set(CURLOPT_WRITEDATA, this);
    if (!request_.ca_file.empty()) set(CURLOPT_CAINFO, request_.ca_file.c_str());
    // A signature holds for one address, and its token is not to go to another.
    set(CURLOPT_FOLLOWLOCATION, request_.is_s3 ? 0L : 1L);
    set(CURLOPT_MAXREDIRS, 5L);
#if LIBCURL_VERSION_NUM >= 0x075500
    set(CURLOPT_REDIR_PROTOCOLS_STR, "https");
#else
    set(CURLOPT_REDIR_PROTOCOLS, static_cast<long>(CURLPROTO_HTTPS));
#endif
    if (!request_.signer.empty()) {
      set(CURLOPT_AWS_SIGV4, request_.signer.c_str());
      set(CURLOPT_USERNAME, request_.access_key.c_str());
      set(CURLOPT_PASSWORD, request_.secret_key.c_str());
    }
    for (const std::string& line : request_.headers) add_header(line);
    if (const auto& [etag, last_modified] = download_.known; !etag.empty()) {
      add_header("If-None-Match: " + etag);
    } else if (!last_modified.empty()) {
      add_header("If-Modified-Since: " + last_modified);
    }
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  void add_header(const std::string& line) {
    if (line.find_first_of("\r\n") != std::string::npos) return;
    if (!headers_) {
      headers_ = owned(libcurl().slist_append(nullptr, line.c_str()));
    } else if (libcurl().slist_append(headers_.get(), line.c_str()) == nullptr) {
      throw std::bad_alloc();
    }
  }

  static std::size_t receive(char* bytes, std::size_t /*size*/, std::size_t count, void* self) noexcept {
    auto& transfer = *static_cast<Transfer*>(self);
    try {
      return transfer.take({bytes, count}) ? count : 0;
    } catch (...) {
      transfer.thrown_ = std::current_exception();
      return 0;
    }
  }

  /// False ends the transfer.
  bool take(std::string_view chunk) {
    if (status() != ok) {
      constexpr std::size_t enough = 100'000;
      cut_off_refusal_ = (refusal_ += chunk).size() > enough;
      return !cut_off_refusal_;
    }
    received_ += chunk.size();
    if (received_ > download_.max_bytes) fail(CURLE_FILESIZE_EXCEEDED);
    download_.append(chunk);
    return true;
  }

  [[nodiscard]] long number(CURLINFO which) const {
    long value = 0;
    libcurl().easy_getinfo(handle_, which, &value);
    return value;
  }

  [[nodiscard]] long status() const { return number(CURLINFO_RESPONSE_CODE); }

  [[nodiscard]] std::string header(const char* name) const {
    curl_header* found = nullptr;
    return libcurl().easy_header(handle_, name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK ? found->value : "";
  }

  [[nodiscard]] bool tells_its_end() const {
    return number(CURLINFO_HTTP_VERSION) > CURL_HTTP_VERSION_1_1 || !header("Content-Length").empty() ||
           !header("Transfer-Encoding").empty();
  }

  [[noreturn]] void fail(CURLcode code) const {
    const std::string reason = detail_.front() != '\0' ? detail_.data() : libcurl().easy_strerror(code);
    if (is_passing(code)) throw Unreachable(reason);
    if (code == CURLE_OUT_OF_MEMORY) throw std::bad_alloc();
    if (code == CURLE_FILESIZE_EXCEEDED) {
      throw Error(fmt::format("the file is larger than the limit of {} MiB", download_.max_bytes >> 20U));
    }
    if (code != CURLE_PEER_FAILED_VERIFICATION) throw Error(reason);
    throw Error(fmt::format("the server's certificate is not trusted ({}); for a private authority, set {}", reason,
                            request_.is_s3 ? "AWS_CA_BUNDLE" : "SSL_CERT_FILE"));
  }

  /// Of S3's explanation only the code is repeated: the rest can hold the key and the token.
  [[noreturn]] void refuse() const {
    pugi::xml_document explanation;
    explanation.load_buffer(refusal_.data(), refusal_.size());
    const std::string code = explanation.child("Error").child_value("Code");
    std::string reason = fmt::format("the server answered {}{}", status(), code.empty() ? "" : " " + in_quotes(code));
    constexpr std::array<long, 7> passing{408, 429, 500, 502, 503, 504, 507};
    if (std::ranges::count(passing, status()) > 0) throw Unreachable(reason);
    if (status() == 404 || status() == 410) throw Gone(reason);

    const std::string region = header("x-amz-bucket-region");
    if (request_.is_s3 && !region.empty() && (status() == 301 || status() == 400)) {
      reason += "; set AWS_REGION to " + in_quotes(region);
    } else if (request_.is_s3 && status() == 403) {
      reason += request_.signer.empty() ? "; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
                                        : "; check the AWS keys, and what they may read";
    }
    throw Error(reason);
  }

  CURL* handle_;
  const Request& request_;
  const Download& download_;
  CurlPointer<curl_slist> headers_;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  std::size_t received_ = 0;
  std::string refusal_;
  bool cut_off_refusal_ = false;
  std::exception_ptr thrown_;
};

}  // namespace

Reply transfer(CURL* handle, const Request& request, const Download& download) {
  // The handle lives on, and must keep no pointer into the transfer.
  const std::unique_ptr<CURL, decltype(libcurl().easy_reset)> reset(handle, libcurl().easy_reset);
  return Transfer(handle, request, download).run();
}

std::string escaped(std::string_view text) {
  if (text.empty()) return {};  // libcurl would look for its end
  return owned(libcurl().easy_escape(nullptr, text.data(), static_cast<int>(text.size()))).get();
}

std::string unescaped(std::string_view text) {
  if (text.empty()) return {};
  int length = 0;
  const auto bytes = owned(libcurl().easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &length));
  return {bytes.get(), static_cast<std::size_t>(length)};
}

}  // namespace velours::remote
