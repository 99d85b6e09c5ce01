#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "velours/photo.hpp"

namespace velours {

/// What several owners have worked out for a few photos. Each owner keeps values of one type.
class PhotoCache {
 public:
  /// Null if there is none.
  template <class T>
  [[nodiscard]] std::shared_ptr<T> find(const Photo& photo, const void* owner) const {
    const auto found = std::ranges::find_if(
        entries_, [&](const Entry& entry) { return entry.owner == owner && entry.photo.shares_pixels_with(photo); });
    return found == entries_.end() ? nullptr : std::static_pointer_cast<T>(found->value);
  }

  void add(const Photo& photo, const void* owner, std::shared_ptr<void> value) {
    entries_.push_back({photo, owner, std::move(value)});
  }

  void forget(const void* owner) {
    std::erase_if(entries_, [&](const Entry& entry) { return entry.owner == owner; });
  }

  void keep_only(std::span<const Photo> photos) {
    std::erase_if(entries_, [&](const Entry& entry) {
      return std::ranges::none_of(photos, [&](const Photo& photo) { return photo.shares_pixels_with(entry.photo); });
    });
  }

 private:
  struct Entry {
    Photo photo;
    const void* owner;
    std::shared_ptr<void> value;
  };

  std::vector<Entry> entries_;
};

}  // namespace velours
