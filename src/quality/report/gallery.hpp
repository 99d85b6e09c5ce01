#pragma once

#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "base/name_order.hpp"
#include "velours/step.hpp"

namespace velours::report {

/// A summary's warning. The figures stand without the pixels, and a photo may be gone, or on another machine.
inline std::string unseen_photo(const Photo& photo, const PhotoError& error) {
  return "pictures are left out, as not every photo could be read again; " + photo.name() + ": " + error.what();
}

/// An item that is drawn from a photo: at once, or later if the photo's file can be read again.
template <class Item>
class Drawing {
 public:
  using Draw = std::function<Item(const Photo&)>;

  Drawing(const Photo& photo, bool may_wait, Draw draw) {
    if (may_wait && can_wait(photo)) {
      photo_ = photo.unloaded();
      draw_ = std::move(draw);
    } else {
      item = draw(photo);
    }
  }

  static bool can_wait(const Photo& photo) { return !photo.info().file.empty() && !photo.borrowed(); }

  /// Draws those that wait. Each photo is decoded once, and a video's frames in their order.
  static void complete(const std::vector<Drawing*>& drawings, std::vector<std::string>& warnings) {
    std::map<std::string, std::vector<Drawing*>, decltype(&comes_before)> waiting(comes_before);
    for (Drawing* drawing : drawings) {
      if (drawing->photo_ && !drawing->item) waiting[drawing->photo_->info().file].push_back(drawing);
    }
    for (const auto& [file, of_photo] : waiting) {
      const Photo photo = of_photo.front()->photo_->unloaded();
      try {
        for (Drawing* drawing : of_photo) drawing->item = drawing->draw_(photo);
      } catch (const PhotoError& error) {
        if (warnings.empty()) warnings.push_back(unseen_photo(photo, error));
      }
    }
  }

  std::optional<Item> item;

 private:
  std::optional<Photo> photo_;
  Draw draw_;
};

/// Keeps the few items of the highest rank. A new photo is drawn from at once, as its pixels may be borrowed. One from
/// a job's record is decoded only if its items are still there at the end.
template <class Rank, class Item>
class Gallery {
 public:
  explicit Gallery(std::size_t capacity) : capacity_(capacity) {}

  /// Of equal ranks the earlier stays.
  [[nodiscard]] bool wants(const Rank& rank) const {
    return entries_.size() < capacity_ || (capacity_ > 0 && std::prev(entries_.end())->first < rank);
  }

  void add(std::int64_t key, const Rank& rank, Drawing<Item> drawing) {
    entries_.emplace(rank, Entry{key, std::move(drawing)});
    if (entries_.size() > capacity_) entries_.erase(std::prev(entries_.end()));
  }

  /// None if it is not there.
  std::optional<Drawing<Item>> remove(std::int64_t key) {
    const auto found = std::ranges::find(entries_, key, [](const auto& ranked) { return ranked.second.key; });
    if (found == entries_.end()) return std::nullopt;
    return std::move(entries_.extract(found).mapped().drawing);
  }

  void enlarge_to(std::size_t capacity) { capacity_ = capacity; }

  /// Leaves the highest `count`, less any whose rank `clashes` with a higher one's.
  void keep_highest(std::size_t count, const auto& clashes) {
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      const auto clashes_with_it = [&](const auto& higher) { return clashes(higher.first, entry->first); };
      const bool stays = count > 0 && std::none_of(entries_.begin(), entry, clashes_with_it);
      count -= stays ? 1 : 0;
      entry = stays ? std::next(entry) : entries_.erase(entry);
    }
  }

  /// Draws what waits in any of the galleries.
  static void complete(const std::vector<Gallery*>& galleries, Outputs& outputs) {
    std::vector<Drawing<Item>*> drawings;
    for (Gallery* gallery : galleries) {
      for (auto& [rank, entry] : gallery->entries_) drawings.push_back(&entry.drawing);
    }
    Drawing<Item>::complete(drawings, outputs.warnings);
  }

  /// After `complete`. The highest first.
  [[nodiscard]] std::vector<std::pair<Rank, Item>> items() const {
    std::vector<std::pair<Rank, Item>> drawn;
    for (const auto& [rank, entry] : entries_) {
      if (entry.drawing.item) drawn.emplace_back(rank, *entry.drawing.item);
    }
    return drawn;
  }

 private:
  struct Entry {
    std::int64_t key;
    Drawing<Item> drawing;
  };

  std::size_t capacity_;
  std::multimap<Rank, Entry, std::greater<>> entries_;
};

}  // namespace velours::report
