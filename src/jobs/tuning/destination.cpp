#include "jobs/tuning/destination.hpp"

#include <unistd.h>

#include <fstream>

#include "base/files.hpp"
#include "velours/error.hpp"

namespace velours::tuning {

namespace fs = std::filesystem;

void expect_free(const fs::path& file, std::string_view own_start) {
  std::error_code absent;
  if (!file.has_filename() || fs::is_directory(file, absent)) throw Error(file.string() + " is a folder; name a file");
  if (fs::exists(file, absent)) {
    std::string start(own_start.size(), '\0');
    if (fs::is_regular_file(file, absent)) std::ifstream(file).read(start.data(), std::ssize(start));
    if (start != own_start) throw Error(file.string() + " exists, and is not from `velours tune`; name a new file");
  }
  fs::path folder = fs::absolute(file).parent_path();
  while (!fs::exists(folder, absent) && folder.has_relative_path()) folder = folder.parent_path();
  if (access((folder / "").c_str(), W_OK) != 0) throw Error(file.string() + ": cannot write it: " + system_reason());
}

}  // namespace velours::tuning
