// Preloaded, this gives a program the clock of clock.py: time stands still unless the test moves it.
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <ctime>

namespace {

constexpr std::int64_t nanoseconds_per_second = 1'000'000'000;

/// Nanoseconds since 1970, in a file that the test has mapped too.
struct Times {
  std::atomic<std::int64_t> now;
  std::atomic<std::int64_t> end_of_sleep;
};

Times& shared_times() {
  static Times* const times = [] {
    const char* name = std::getenv("MOVED_CLOCK_FILE");
    const int file = name == nullptr ? -1 : open(name, O_RDWR | O_CLOEXEC);
    void* memory = mmap(nullptr, sizeof(Times), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) std::abort();
    close(file);
    return static_cast<Times*>(memory);
  }();
  return *times;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those of libc are reserved
extern "C" {

[[gnu::visibility("default")]] int clock_gettime(clockid_t clock, timespec* result) noexcept {
  if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_RAW)
    return static_cast<int>(syscall(SYS_clock_gettime, clock, result));
  const std::int64_t now = shared_times().now;
  *result = {now / nanoseconds_per_second, now % nanoseconds_per_second};
  return 0;
}

[[gnu::visibility("default")]] std::time_t time(std::time_t* result) noexcept {
  const std::time_t seconds = shared_times().now / nanoseconds_per_second;
  if (result != nullptr) *result = seconds;
  return seconds;
}

[[gnu::visibility("default")]] int nanosleep(const timespec* length, timespec* /*left*/) {
  Times& times = shared_times();
  const std::int64_t end = times.now + length->tv_sec * nanoseconds_per_second + length->tv_nsec;
  times.end_of_sleep = end;
  while (times.now < end) poll(nullptr, 0, 1);
  return 0;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
