// Which photos would teach a model the most. docs/training.md has the rule.
#pragma once

#include <array>
#include <span>

#include "base/names.hpp"
#include "velours/frame_signature.hpp"
#include "velours/instances.hpp"

namespace velours::job {

/// Holds a few numbers for each object, so a long job fits in memory.
class PhotoPicker {
 public:
  /// A photo that `is_labelled` is never picked, and lowers the worth of those like it. `signature` may be null.
  void add(const Instances& instances, const FrameSignature* signature, bool is_labelled);
  /// The photos' places in the order of adding, the best first.
  std::vector<std::size_t> pick(std::size_t count) &&;

  /// Scaled so that things one unit apart look clearly different.
  using Features = std::array<float, 5>;

 private:
  /// An object, or all of a photo that no object covers.
  struct Region {
    std::size_t kind = 0;  // in `kinds_`
    Features features = {};
    float doubt = 0;
    float novelty = 1;
    std::size_t compared = 0;  // with so many of the `known_` of its kind
  };

  void learn(std::span<const Region> photo);
  /// It only ever falls as more is known.
  double worth_of(std::span<Region> photo, std::span<const double> rarities) const;

  Names kinds_{""};  // the background, and then the classes
  std::vector<std::size_t> counts_{0};
  std::vector<std::vector<Features>> known_{{}};
  std::vector<std::vector<Region>> photos_;  // empty for those that are labelled
};

}  // namespace velours::job
