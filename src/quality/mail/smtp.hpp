#pragma once

#include <string>

#include "quality/outputs/sender.hpp"

namespace velours::mail {

enum class Security { starttls, tls, none };

struct Server {
  std::string host_and_port;
  Security security = Security::starttls;
  std::string user = {};  ///< Empty for no login.
  std::string password = {};
  std::string ca_file = {};  ///< Empty for the system's certificates.
};

using outputs::Refused;

/// Throws Error if the build has no libcurl, or it cannot be loaded.
void expect_libcurl();

/// Throws Refused, or Error if the server cannot be used at all.
void send(const Server& server, const std::string& from, const std::string& to, std::string_view mime);

}  // namespace velours::mail
