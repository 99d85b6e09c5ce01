#pragma once

#include <filesystem>

#include "base/environment.hpp"
#include "velours/error.hpp"

namespace velours {

/// Where Velours keeps what it can fetch or work out again. The folder need not exist.
inline std::filesystem::path cache_folder() {
  using std::filesystem::path;
  if (const path own = from_environment({"VELOURS_CACHE"}); !own.empty()) return absolute(own);
  if (const path shared = from_environment({"XDG_CACHE_HOME"}); shared.is_absolute()) return shared / "velours";
  const path home = from_environment({"HOME"});
  if (home.empty()) throw Error("there is no home folder for the cache; set VELOURS_CACHE");
  return home / ".cache/velours";
}

/// What took credentials to fetch is not for the machine's other users.
inline void make_private_folder(const std::filesystem::path& folder) {
  if (create_directories(folder)) permissions(folder, std::filesystem::perms::owner_all);
}

}  // namespace velours
