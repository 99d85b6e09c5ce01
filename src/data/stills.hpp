#pragma once

#include "core/names.hpp"
#include "velours/instances.hpp"
#include "velours/look.hpp"

namespace velours {

/// Tells when a belt stands still. Each photo is held against the first of its stretch, so a slow belt is not still.
class Stills {
 public:
  /// Only objects of these classes are compared: others, such as parts of the machine, never move.
  explicit Stills(Names classes) : classes_(std::move(classes)) {}

  /// Takes the next photo, and says whether it shows what the one before did.
  bool repeats(const Look& look, const Instances& instances);

  struct Object {
    std::size_t class_index = 0;
    Rect bounds;
    std::int64_t area = 0;
    bool operator==(const Object&) const = default;
  };

  struct Scene {
    Size size;
    std::array<Look::Cell, Look::cell_count> cells;
    std::vector<Object> objects;
  };

 private:
  Names classes_;
  std::optional<Scene> first_;
};

}  // namespace velours
