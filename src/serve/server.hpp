// `velours serve`: the line's page, and its JSON. docs/serving.md is the guide.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "velours/session.hpp"

namespace velours::serve {

struct Options {
  std::vector<std::filesystem::path> jobs = {};
  std::string address = "127.0.0.1";
  int port = 8642;                           ///< 0 takes any that is free.
  std::vector<std::string> host_names = {};  ///< That requests may name, besides addresses and this machine's own.
  std::function<void(const std::string& url)> on_ready = {};
  std::function<bool()> cancelled = {};
  Logger log = {};  ///< Any thread may call it.
};

/// Serves until it is cancelled. Throws Error if it cannot start.
void run(const Options& options);

/// Whether this build can serve, for `velours doctor`.
std::string describe();

}  // namespace velours::serve
