// malloc gives a network's large tensors back to the system as they are freed, and each photo would then pay for fresh
// pages. An arena keeps them.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>

namespace velours {

/// Threads may share it.
class Arena {
 public:
  /// The one for the networks of all sessions. It outlives every tensor.
  static Arena& shared();

  /// Null for a small block, once the arena is closed, or if the system has no room.
  void* allocate(std::size_t bytes);
  void free(void* block);

  /// Hands what is not in use back to the system.
  void trim();
  void close();

 private:
  std::mutex mutex_;
  // Their sizes, by their starts.
  std::map<std::byte*, std::size_t> used_;
  std::map<std::byte*, std::size_t> free_;
  bool is_closed_ = false;
};

}  // namespace velours
