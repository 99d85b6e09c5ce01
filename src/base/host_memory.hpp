#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "velours/error.hpp"

namespace velours {

std::int64_t resident_bytes();
std::int64_t peak_resident_bytes();

/// What this process can still take: the least that the machine, each of its cgroups and its resource limits allow.
/// `root` is where proc/ and sys/ are.
std::int64_t free_host_bytes(const std::filesystem::path& root = "/");

/// What is left of the budget and of the process's limits, or without one what is free. If that is less than `wanted`,
/// it first hands the heap's unused pages back to the system.
std::int64_t host_room(std::optional<std::int64_t> budget, std::int64_t wanted = 0);

/// Hands the unused pages of the heap and the arena back to the system.
void trim_heap();

/// From now on, the whole process gives large blocks straight back to the system. That is slower, but the gaps in the
/// heap would take half as much again as a network's tensors.
void keep_heap_lean();

/// Memory that was found short before it was asked for.
class TooLargeForRoom : public OutOfMemory {
 public:
  explicit TooLargeForRoom(std::int64_t bytes);

  std::int64_t needed;
};

/// Under a cgroup's limit an allocation does not fail: it gets the process killed. So a large one is refused
/// beforehand, with TooLargeForRoom.
void expect_host_room(std::int64_t bytes, std::optional<std::int64_t> budget = std::nullopt);

/// Throws OutOfMemory if a resource limit would refuse so many more bytes, even untouched ones such as a thread's
/// stack.
void expect_address_space(std::size_t bytes);

}  // namespace velours
