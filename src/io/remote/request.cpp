#include "io/remote/request.hpp"

#include <fmt/format.h>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "velours/error.hpp"

namespace velours::remote {
namespace {

/// Without the line end that a secret read from a file often has.
std::string aws_setting(std::initializer_list<const char*> variables, const char* otherwise = "") {
  std::string value(trimmed(from_environment(variables, otherwise)));
  if (value.find_first_of("\r\n") != std::string::npos)
    throw Error(fmt::format("{} has several lines", *variables.begin()));
  return value;
}

std::string bucket_url(const std::string& bucket, const std::string& region) {
  std::string endpoint = aws_setting({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  if (!endpoint.empty()) {
    if (!endpoint.starts_with("https://") && !endpoint.starts_with("http://")) {
      throw Error("AWS_ENDPOINT_URL must start with https:// or http://");
    }
    return endpoint.erase(endpoint.find_last_not_of('/') + 1) + "/" + bucket;
  }
  const std::string host =
      fmt::format("s3.{}.amazonaws.com{}", escaped(region), region.starts_with("cn-") ? ".cn" : "");
  // Amazon's certificate covers only one more label.
  const bool is_label = bucket.find_first_of("._") == std::string::npos && bucket == lower_case(bucket);
  return is_label ? fmt::format("https://{}.{}", bucket, host) : fmt::format("https://{}/{}", host, bucket);
}

}  // namespace

Request Request::of(const Url& url, const std::string& s3_query) {
  if (!url.is_s3()) {
    return {.url = url.whole, .server = url.host, .ca_file = from_environment({"SSL_CERT_FILE", "CURL_CA_BUNDLE"})};
  }
  const std::string region = aws_setting({"AWS_REGION", "AWS_DEFAULT_REGION"}, "us-east-1");
  const std::string bucket = bucket_url(url.host, region);
  Request request{.url = bucket + "/" + escaped_path(url.path) + (s3_query.empty() ? "" : "?" + s3_query),
                  .server = bucket,
                  .is_s3 = true,
                  .access_key = aws_setting({"AWS_ACCESS_KEY_ID"}),
                  .secret_key = aws_setting({"AWS_SECRET_ACCESS_KEY"}),
                  .ca_file = from_environment({"AWS_CA_BUNDLE", "SSL_CERT_FILE", "CURL_CA_BUNDLE"})};
  if (request.access_key.empty() != request.secret_key.empty()) {
    throw Error("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither");
  }
  if (request.access_key.empty()) return request;
  request.signer = fmt::format("aws:amz:{}:s3", region);
  // The SHA-256 of an empty body, which libcurl leaves out before 7.87.
  request.headers.emplace_back(
      "x-amz-content-sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  if (const std::string token = aws_setting({"AWS_SESSION_TOKEN"}); !token.empty()) {
    request.headers.push_back("x-amz-security-token: " + token);
  }
  return request;
}

}  // namespace velours::remote
