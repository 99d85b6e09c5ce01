#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <list>
#include <mutex>
#include <string>

namespace velours::serve {

/// The latest answers, so that many open pages cost what one does. It makes one answer at a time, which also bounds the
/// memory that decoding photos takes.
class Cache {
 public:
  Cache(std::size_t capacity, std::chrono::milliseconds lifetime) : capacity_(capacity), lifetime_(lifetime) {}

  std::string get(const std::string& key, const std::function<std::string()>& make) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(entries_, [&](const Entry& entry) { return Clock::now() - entry.made > lifetime_; });
    if (const auto found = std::ranges::find(entries_, key, &Entry::key); found != entries_.end()) return found->value;
    entries_.push_front({key, make(), Clock::now()});
    if (entries_.size() > capacity_) entries_.pop_back();
    return entries_.front().value;
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    entries_.clear();
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    std::string key;
    std::string value;
    Clock::time_point made;
  };

  std::size_t capacity_;
  std::chrono::milliseconds lifetime_;
  std::mutex mutex_;
  std::list<Entry> entries_;
};

}  // namespace velours::serve
