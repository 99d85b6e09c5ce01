#pragma once

#include <set>

#include "serve/http.hpp"
#include "serve/server.hpp"

namespace velours::serve {

/// Decides who may ask what. docs/serving.md has the rules.
class Guard {
 public:
  static constexpr const char* token_variable = "VELOURS_SERVE_TOKEN";

  /// Throws Error if other machines could reach the server, and the environment has no fit token.
  explicit Guard(const Options& options);

  /// Throws Refusal. It needs no more than the headers.
  void admit(const Request& request) const;
  /// Gives a browser that has shown the token a cookie, which pictures and downloads then carry.
  [[nodiscard]] Reply log_in(const Request& request) const;

 private:
  [[nodiscard]] bool is_own_host(const std::string& header) const;
  [[nodiscard]] bool is_known(const Request& request) const;

  std::string token_;
  std::set<std::string> host_names_;
  // A browser sends a cookie to every port of a host. So it is not the token, and its name has the port.
  std::string cookie_name_;
  std::string cookie_value_;
};

}  // namespace velours::serve
