#pragma once

#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "velours/step.hpp"

namespace velours::report {

/// A summary's warning. The figures stand without the pixels, and a photo may be gone, or on another machine.
inline std::string unseen_photo(const Photo& photo, const PhotoError& error) {
  return "pictures are left out, as not every photo could be read again; " + photo.name() + ": " + error.what();
}

/// Keeps the few items of the highest rank, each drawn from its photo. A new photo is drawn from at once, as its pixels
/// may be borrowed. One from a job's record is decoded only if its items are still there at the end.
template <class Rank, class Item>
class Gallery {
 public:
  using Draw = std::function<Item(const Photo&)>;

  explicit Gallery(std::size_t capacity) : capacity_(capacity) {}

  /// Of equal ranks the earlier stays.
  [[nodiscard]] bool wants(const Rank& rank) const {
    return entries_.size() < capacity_ || (capacity_ > 0 && std::prev(entries_.end())->first < rank);
  }

  void add(const Rank& rank, const Photo& photo, bool replayed, Draw draw) {
    Entry& entry = entries_.emplace(rank, Entry())->second;
    if (replayed && !photo.info().file.empty() && !photo.borrowed()) {
      entry.photo = photo.unloaded();
      entry.draw = std::move(draw);
    } else {
      entry.item = draw(photo);
    }
    if (entries_.size() > capacity_) entries_.erase(std::prev(entries_.end()));
  }

  /// Draws what waits in any of the galleries, and decodes each photo once for that.
  static void complete(const std::vector<Gallery*>& galleries, Outputs& outputs) {
    std::map<std::filesystem::path, std::vector<Entry*>> waiting;
    for (Gallery* gallery : galleries) {
      for (auto& [rank, entry] : gallery->entries_) {
        if (entry.photo) waiting[entry.photo->info().file].push_back(&entry);
      }
    }
    for (const auto& [file, entries] : waiting) {
      const Photo photo = entries.front()->photo->unloaded();
      try {
        for (Entry* entry : entries) entry->item = entry->draw(photo);
      } catch (const PhotoError& error) {
        if (outputs.warnings.empty()) outputs.warnings.push_back(unseen_photo(photo, error));
      }
    }
  }

  /// After `complete`. The highest first.
  std::vector<Item> take() {
    std::vector<Item> items;
    for (auto& [rank, entry] : std::exchange(entries_, {})) {
      if (entry.item) items.push_back(std::move(*entry.item));
    }
    return items;
  }

 private:
  struct Entry {
    std::optional<Item> item;
    std::optional<Photo> photo;
    Draw draw;
  };

  std::size_t capacity_;
  std::multimap<Rank, Entry, std::greater<>> entries_;
};

}  // namespace velours::report
