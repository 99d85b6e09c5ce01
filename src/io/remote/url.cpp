#include "io/remote/url.hpp"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <regex>

#include "base/names.hpp"
#include "base/text.hpp"
#include "io/checksum.hpp"
#include "velours/error.hpp"

namespace velours::remote {
namespace {

constexpr std::size_t longest_url = 16'384;
constexpr std::size_t longest_host = 260;

/// Gives what comes before the first of `ends`, and leaves the rest.
std::string_view take_until(std::string_view& text, std::string_view ends) {
  const std::string_view taken = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(taken.size());
  return taken;
}

bool matches(const std::string& host, const std::regex& form) {
  return host.size() <= longest_host && std::regex_match(host, form);
}

/// Of S3, CloudFront, Google Cloud and Azure; or a password, which its digest could give away. Such short names as
/// Azure's count only beside its `sig`.
bool signs(const std::string& parameter, bool is_azure) {
  static const Names anywhere{"signature", "expires",  "awsaccesskeyid", "googleaccessid", "key-pair-id",
                              "policy",    "password", "passwd",         "pass",           "pwd"};
  static const Names azure{"sig", "sv", "ss",    "srt",   "sr",  "sp",  "st",  "se", "spr",
                           "sip", "si", "skoid", "sktid", "skt", "ske", "sks", "skv"};
  return parameter.starts_with("x-amz-") || parameter.starts_with("x-goog-") || contains(anywhere, parameter) ||
         (is_azure && contains(azure, parameter));
}

}  // namespace

Url Url::parse(std::string_view text) {
  if (text.size() > longest_url) throw Error("a URL is longer than the limit of 16,384 bytes");
  std::string_view rest = text;
  Url url{.whole = std::string(text), .scheme = lower_case(take_until(rest, ":")), .host = {}, .path = {}};
  if (!rest.starts_with("://") || !contains(Names{"s3", "https", "http"}, url.scheme)) {
    throw Error(std::string("a URL must start with https:// or s3://") +
                (rest.starts_with("://") ? "" : "; give it as text, not as a path"));
  }
  rest.remove_prefix(3);
  if (url.is_s3()) {
    static const std::regex bucket(R"([\w.-]+)");
    url.host = take_until(rest, "/");
    if (!matches(url.host, bucket)) {
      throw Error("write an S3 URL as s3://BUCKET/KEY, with credentials and endpoint in the AWS environment variables");
    }
    url.path = rest.substr(rest.empty() ? 0 : 1);
    return url;
  }

  static const std::regex host(R"((?:[\w.-]+|\[[\da-f:.]+\])(?::\d{1,5})?)");
  static const std::regex this_machine(R"((?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?)");
  const std::string_view authority = take_until(rest, "/?#");
  url.host = lower_case(authority.substr(authority.rfind('@') + 1));
  if (!matches(url.host, host))
    throw Error("a URL has no valid host; in a password, write / ? and # as %2F %3F and %23");
  if (url.scheme == "http" && !matches(url.host, this_machine)) {
    throw Error("over http:// anyone on the way could change what " + url.host + " sends; use https://");
  }
  if (rest.starts_with('/')) rest.remove_prefix(1);
  url.path = unescaped(take_until(rest, "?#"));
  if (url.path.find('\0') != std::string::npos) throw Error("a URL's path holds a zero byte");
  if (rest.starts_with('?')) url.query = take_until(rest, "#").substr(1);
  url.whole = absl::StrReplaceAll(url.whole, {{" ", "%20"}});
  return url;
}

Url Url::from_identity(std::string_view identity) {
  if (identity.starts_with("s3://")) return parse(identity);
  const std::size_t path = std::min(identity.find('/', identity.find("://") + 3), identity.size());
  return parse(std::string(identity.substr(0, path)) + escaped_path(identity.substr(path)));
}

std::string Url::identity() const {
  const bool is_azure = ("&" + query).find("&sig=") != std::string::npos;
  std::string telling;
  for (const std::string_view parameter : split(query, '&')) {
    if (!parameter.empty() && !signs(lower_case(parameter.substr(0, parameter.find('='))), is_azure)) {
      (telling += parameter) += '&';
    }
  }
  constexpr std::size_t digits = 16;
  return telling.empty() ? shown() : shown() + "?" + checksum_of(telling).substr(0, digits);
}

std::string escaped_path(std::string_view path) { return absl::StrReplaceAll(escaped(path), {{"%2F", "/"}}); }

}  // namespace velours::remote
