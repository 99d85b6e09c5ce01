#pragma once

#include <vector>

#include "io/remote/url.hpp"

namespace velours::remote {

/// A GET, as it goes to a server.
struct Request {
  /// An S3 URL goes where the AWS environment variables say, and is signed if they hold keys. `s3_query` must be
  /// escaped and sorted.
  static Request of(const Url& url, const std::string& s3_query = {});

  std::string url;
  std::string server;
  bool is_s3 = false;
  std::string signer = {};  ///< As CURLOPT_AWS_SIGV4 takes it. Empty for no signature.
  std::string access_key = {};
  std::string secret_key = {};
  std::vector<std::string> headers = {};
  std::string ca_file = {};
};

}  // namespace velours::remote
