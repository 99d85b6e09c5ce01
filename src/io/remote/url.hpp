#pragma once

#include <string>
#include <string_view>

namespace velours::remote {

struct Url {
  /// Throws Error, which repeats no credential, unless it is s3://, https://, or http:// on this machine.
  static Url parse(std::string_view text);
  /// The way back from `identity`, less what that leaves out.
  static Url from_identity(std::string_view identity);

  [[nodiscard]] bool is_s3() const { return scheme == "s3"; }
  /// Without login and query, which may be credentials.
  [[nodiscard]] std::string shown() const { return scheme + "://" + host + "/" + path; }
  /// `shown`, and a digest of what the query holds besides a signature: a URL that is signed anew keeps it.
  [[nodiscard]] std::string identity() const;

  std::string whole;  ///< For the request alone.
  std::string scheme;
  std::string host;  ///< With its port; or the bucket.
  std::string path;  ///< Not escaped, and without the first slash; or the key.
  std::string query = {};
};

/// Percent-encodes all but letters, digits and `-._~`.
std::string escaped(std::string_view text);
std::string unescaped(std::string_view text);
/// As `escaped`, but slashes stay.
std::string escaped_path(std::string_view path);

}  // namespace velours::remote
