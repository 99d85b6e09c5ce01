#pragma once

#include <filesystem>

namespace velours::job {

/// The right to run in a folder. The kernel gives it back however the process ends.
class FolderLock {
 public:
  /// Throws Error if another run has it.
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

  /// Looks without taking, so that it never turns a run away.
  static bool is_held(const std::filesystem::path& folder);

 private:
  int descriptor_;
};

}  // namespace velours::job
