#include "base/host_memory.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "base/arena.hpp"
#include "base/pixel_memory.hpp"
#include "base/text.hpp"
#include "velours/memory.hpp"

namespace velours {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t unlimited = std::int64_t{1} << 60U;
constexpr std::int64_t kibibyte = 1024;

/// The numbers of a file with a name and a number on each line. One that is missing reads as 0.
std::map<std::string, std::int64_t> fields_of(const fs::path& file) {
  std::map<std::string, std::int64_t> fields;
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    const std::size_t gap = line.find_first_of(" \t");
    if (gap != std::string::npos) fields[line.substr(0, gap)] = std::strtoll(line.c_str() + gap, nullptr, 10);
  }
  return fields;
}

/// None for a file that is missing, or says "max".
std::optional<std::int64_t> number_in(const fs::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  const std::optional<double> number = parse_number(word);
  return number && *number < static_cast<double>(unlimited) ? std::optional(static_cast<std::int64_t>(*number))
                                                            : std::nullopt;
}

/// The names of one version of the cgroup interface.
struct CgroupFiles {
  const char* mount;
  const char* limit;
  const char* usage;
  const char* active_cache;
  const char* inactive_cache;
  const char* mapped;
};

constexpr CgroupFiles version_1{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
                                "total_active_file",    "total_inactive_file",   "total_mapped_file"};
constexpr CgroupFiles version_2{"sys/fs/cgroup", "memory.max",    "memory.current",
                                "active_file",   "inactive_file", "file_mapped"};

/// Any group on the way up may set a limit. In a container, only the top one is to be seen.
std::int64_t free_in_cgroup(const fs::path& root, const CgroupFiles& files, fs::path group) {
  std::int64_t least = unlimited;
  for (;; group = group.parent_path()) {
    const fs::path folder = root / files.mount / group;
    if (const auto limit = number_in(folder / files.limit)) {
      // The kernel drops cached files before it kills anything.
      auto stat = fields_of(folder / "memory.stat");
      const std::int64_t cache = stat[files.active_cache] + stat[files.inactive_cache] - stat[files.mapped];
      least = std::min(least, *limit - number_in(folder / files.usage).value_or(0) + std::max<std::int64_t>(cache, 0));
    }
    if (group.empty()) return least;
  }
}

std::int64_t free_in_cgroups(const fs::path& root) {
  std::int64_t least = unlimited;
  std::ifstream stream(root / "proc/self/cgroup");
  for (std::string line; std::getline(stream, line);) {
    const auto parts = split(line, ':');
    if (parts.size() < 3 || (!parts[1].empty() && parts[1] != "memory")) continue;
    const fs::path group(std::string_view(line).substr(parts[0].size() + parts[1].size() + 2));
    least = std::min(least, free_in_cgroup(root, parts[1].empty() ? version_2 : version_1, group.relative_path()));
  }
  return least;
}

std::int64_t free_under_limit(int resource, const fs::path& root, const char* used) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur >= unlimited) return unlimited;
  return static_cast<std::int64_t>(limit.rlim_cur) - fields_of(root / "proc/self/status")[used] * kibibyte;
}

std::int64_t free_within_limits(const fs::path& root) {
  return std::min({free_in_cgroups(root), free_under_limit(RLIMIT_AS, root, "VmSize:"),
                   free_under_limit(RLIMIT_DATA, root, "VmData:")});
}

}  // namespace

std::int64_t resident_bytes() {
  std::ifstream statm("/proc/self/statm");
  statm.imbue(std::locale::classic());
  std::int64_t mapped_pages = 0;
  std::int64_t resident_pages = 0;
  statm >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

std::int64_t peak_resident_bytes() {
  const auto own_peak = [] { return fields_of("/proc/self/status")["VmHWM:"] * kibibyte; };
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  // This figure is much quicker to get, but it starts from the peak of the program that started this one.
  const std::int64_t peak = usage.ru_maxrss * kibibyte;
  static const std::int64_t inherited = peak > own_peak() ? peak : 0;
  return peak > inherited ? peak : own_peak();
}

std::int64_t free_host_bytes(const fs::path& root) {
  auto machine = fields_of(root / "proc/meminfo");
  const std::int64_t available =
      machine.empty() ? unlimited : (machine["MemAvailable:"] + machine["SwapFree:"]) * kibibyte;
  return std::max<std::int64_t>(0, std::min(available, free_within_limits(root)));
}

std::int64_t host_room(std::optional<std::int64_t> budget, std::int64_t wanted) {
  const auto room = [&] {
    return budget ? std::min(*budget - resident_bytes(), free_within_limits("/")) : free_host_bytes();
  };
  if (const std::int64_t as_it_is = room(); as_it_is >= wanted) return as_it_is;
  free_spare_pixels();
  trim_heap();
  return room();
}

void trim_heap() {
  Arena::shared().trim();
  malloc_trim(0);
}

void keep_heap_lean() {
  constexpr int large = 1 << 20;
  mallopt(M_MMAP_THRESHOLD, large);
  Arena::shared().close();
}

TooLargeForRoom::TooLargeForRoom(std::int64_t bytes)
    : OutOfMemory("there is no room for the " + bytes_text(bytes) + " that it needs"), needed(bytes) {}

void expect_host_room(std::int64_t bytes, std::optional<std::int64_t> budget) {
  constexpr std::int64_t worth_asking = 1'000'000;
  if (bytes >= worth_asking && host_room(budget, bytes) < bytes) throw TooLargeForRoom(bytes);
}

void expect_address_space(std::size_t bytes) {
  void* probe = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (probe == MAP_FAILED) throw OutOfMemory("the process's memory limit leaves too little room");
  munmap(probe, bytes);
}

}  // namespace velours
