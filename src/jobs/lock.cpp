#include "jobs/lock.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/write_failure.hpp"
#include "velours/error.hpp"

namespace velours::job {
namespace {

constexpr const char* lock_name = ".job.lock";

struct flock whole_file() {
  struct flock range{};
  range.l_type = F_WRLCK;
  return range;
}

}  // namespace

// Locks of the open file, unlike those of the process, also keep two threads of one host apart.
FolderLock::FolderLock(const std::filesystem::path& folder)
    : descriptor_(open((folder / lock_name).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  struct flock range = whole_file();
  if (descriptor_ >= 0 && fcntl(descriptor_, F_OFD_SETLK, &range) == 0) return;
  const std::string reason = descriptor_ >= 0 && (errno == EAGAIN || errno == EACCES)
                                 ? "another run is working in this folder; wait for it, or choose another"
                                 : "cannot work in this folder: " + write_failure(errno);
  if (descriptor_ >= 0) close(descriptor_);
  throw Error(folder.string() + ": " + reason);
}

FolderLock::~FolderLock() { close(descriptor_); }

bool FolderLock::is_held(const std::filesystem::path& folder) {
  const int descriptor = open((folder / lock_name).c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  struct flock range = whole_file();
  const bool held = fcntl(descriptor, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
  close(descriptor);
  return held;
}

}  // namespace velours::job
