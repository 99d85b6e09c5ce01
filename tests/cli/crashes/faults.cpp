// Preloaded into `velours`, this numbers the calls that change anything under $FAULTS_FOLDER and has a fault strike at
// one of them. What a kill leaves depends only on the calls before it, so these are all the moments there are.
//
// Loading LibTorch takes far longer than a small job, so the process stops before main, and forks a run for each line
// "FAULT MOMENT" on its input. It answers "STATUS PEAK_BYTES", and leaves the run's `changes` and `output` in its
// folder.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>

namespace {

constexpr int full_disk = -1;
constexpr int wait_at_gate = -2;  // until the named pipe `gate` is opened and closed

int fault = 0;  // or a signal
long moment = 0;
long changes = 0;
int trace = -1;

template <class Result, class... Arguments>
Result call_libc(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

std::string path_of(int descriptor) {
  std::array<char, PATH_MAX> path{};
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  return readlink(link.c_str(), path.data(), path.size() - 1) > 0 ? path.data() : "";
}

/// Counts a change. False if the disk has no room for it. `do_half` runs just before the fault strikes.
bool admit(const char* call, const std::string& path, const auto& do_half) {
  static const std::string_view folder = std::getenv("FAULTS_FOLDER");
  if (trace < 0 || !path.starts_with(folder)) return true;
  dprintf(trace, "%s .%s\n", call, path.substr(folder.size()).c_str());
  const long number = changes++;
  if (fault == 0 || number < moment) return true;
  if (number == moment && (fault == full_disk || fault == SIGKILL)) do_half();
  if (fault == full_disk) {
    errno = ENOSPC;
    return false;
  }
  if (fault == wait_at_gate) {
    std::ifstream("gate").get();
  } else {
    raise(fault);
    if (fault == SIGTERM) raise(fault);  // timeout(1) sends it twice
  }
  fault = 0;
  return true;
}

bool admit(const char* call, const std::string& path) {
  return admit(call, path, [] {});
}

void begin_run() {
  const auto create = [](const char* name) { return open(name, O_WRONLY | O_CREAT | O_TRUNC, 0666); };
  const int output = create("output");
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  trace = create("changes");
  const auto skip_destructors = [](int status, void* /*unused*/) {
    std::fflush(stdout);
    _exit(status);
  };
  on_exit(skip_destructors, nullptr);
}

/// Returns in each run.
void serve() {
  for (std::array<char, 64> line{}; std::fgets(line.data(), line.size(), stdin) != nullptr;) {
    char* rest = nullptr;
    fault = static_cast<int>(std::strtol(line.data(), &rest, 10));
    moment = std::strtol(rest, nullptr, 10);
    const pid_t run = fork();
    if (run == 0) return begin_run();
    int status = 0;
    rusage usage{};
    if (run < 0 || wait4(run, &status, 0, &usage) != run) break;
    dprintf(STDOUT_FILENO, "%d %ld\n", status, usage.ru_maxrss * 1024);
  }
  _exit(0);
}

}  // namespace

// The labels give these libc's names without its declarations, which differ between versions.
int start(void* main, int count, char** words, void* init, void* fini, void* unload,
          void* stack) asm("__libc_start_main");
int faulty_open(const char* path, int flags, mode_t mode) asm("open");
int faulty_open64(const char* path, int flags, mode_t mode) asm("open64");
FILE* faulty_fopen(const char* path, const char* mode) asm("fopen");
FILE* faulty_fopen64(const char* path, const char* mode) asm("fopen64");
int faulty_mkdir(const char* path, mode_t mode) asm("mkdir");
ssize_t faulty_pwrite64(int descriptor, const void* bytes, size_t size, off64_t offset) asm("pwrite64");
size_t faulty_fwrite(const void* items, size_t size, size_t count, FILE* stream) asm("fwrite");
int faulty_fsync(int descriptor) asm("fsync");
int faulty_fdatasync(int descriptor) asm("fdatasync");
int faulty_rename(const char* from, const char* to) asm("rename");
int faulty_unlink(const char* path) asm("unlink");
int faulty_rmdir(const char* path) asm("rmdir");

// Unloading LibTorch is slow too.
int start(void* main, int count, char** words, void* init, void* fini, void* /*unload*/, void* stack) {
  serve();
  return call_libc<int>("__libc_start_main", main, count, words, init, fini, static_cast<void*>(nullptr), stack);
}

int faulty_open(const char* path, int flags, mode_t mode) {
  const bool creates = (flags & O_TMPFILE) == O_TMPFILE || ((flags & O_CREAT) != 0 && access(path, F_OK) != 0);
  return !creates || admit("create", path) ? call_libc<int>("open", path, flags, mode) : -1;
}

int faulty_open64(const char* path, int flags, mode_t mode) { return faulty_open(path, flags, mode); }

FILE* faulty_fopen(const char* path, const char* mode) {
  return *mode == 'r' || admit("create", path) ? call_libc<FILE*>("fopen", path, mode) : nullptr;
}

FILE* faulty_fopen64(const char* path, const char* mode) { return faulty_fopen(path, mode); }

int faulty_mkdir(const char* path, mode_t mode) {
  return access(path, F_OK) == 0 || admit("create", path) ? call_libc<int>("mkdir", path, mode) : -1;
}

ssize_t faulty_pwrite64(int descriptor, const void* bytes, size_t size, off64_t offset) {
  const auto put = [&](size_t length) { return call_libc<ssize_t>("pwrite64", descriptor, bytes, length, offset); };
  return admit("write", path_of(descriptor), [&] { put(size / 2); }) ? put(size) : -1;
}

size_t faulty_fwrite(const void* items, size_t size, size_t count, FILE* stream) {
  const auto put = [&](size_t length) { return call_libc<size_t>("fwrite", items, size, length, stream); };
  const auto put_half = [&] {
    put(count / 2);
    std::fflush(stream);
  };
  return admit("write", path_of(fileno(stream)), put_half) ? put(count) : 0;
}

// What was written outlasts a kill, so the wait for the disk is left out.
int faulty_fsync(int descriptor) { return admit("sync", path_of(descriptor)) ? 0 : -1; }

int faulty_fdatasync(int descriptor) { return faulty_fsync(descriptor); }

int faulty_rename(const char* from, const char* to) {
  return admit("rename", to) ? call_libc<int>("rename", from, to) : -1;
}

// Removing needs no room.
int faulty_unlink(const char* path) {
  if (access(path, F_OK) == 0) admit("remove", path);
  return call_libc<int>("unlink", path);
}

int faulty_rmdir(const char* path) {
  admit("remove", path);
  return call_libc<int>("rmdir", path);
}
