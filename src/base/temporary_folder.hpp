#pragma once

#include <cstdlib>
#include <filesystem>

#include "base/files.hpp"
#include "velours/error.hpp"

namespace velours {

/// It is removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "velours-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw Error(pattern + ": cannot create the folder: " + system_reason());
    path_ = pattern;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code nothing_to_be_done;
    std::filesystem::remove_all(path_, nothing_to_be_done);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace velours
