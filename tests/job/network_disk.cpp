// Preloaded, this makes every disk look like an NFS share.
#include <linux/magic.h>
#include <sys/vfs.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): those of libc are reserved
extern "C" [[gnu::visibility("default")]] int statfs(const char* /*file*/, struct statfs* disk) noexcept {
  *disk = {};
  disk->f_type = NFS_SUPER_MAGIC;
  return 0;
}
