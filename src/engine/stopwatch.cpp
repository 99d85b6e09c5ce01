#include "engine/stopwatch.hpp"

#include <algorithm>

#include "base/host_memory.hpp"

namespace velours {

Stopwatch::Stopwatch(StepUsage& usage)
    : usage_(usage), earlier_peak_(peak_resident_bytes()), start_(std::chrono::steady_clock::now()) {}

Stopwatch::~Stopwatch() {
  usage_.seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  // The kernel's high-water mark is the host's too, so it is not reset: it tells only of a step that raises it.
  const std::int64_t peak = peak_resident_bytes();
  usage_.peak_memory_bytes = std::max(usage_.peak_memory_bytes, peak > earlier_peak_ ? peak : resident_bytes());
}

}  // namespace velours
