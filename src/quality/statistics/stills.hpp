#pragma once

#include <list>
#include <map>

#include "base/names.hpp"
#include "quality/statistics/cells.hpp"
#include "velours/instances.hpp"
#include "velours/photo.hpp"

namespace velours {

/// Tells which photos show the same scene, as when a belt stands still. Each is held against the first photo of a
/// scene, so a slow belt is not still. docs/verdicts.md has the rules.
class Stills {
 public:
  /// Only objects of these classes are compared: others, such as parts of the machine, never move.
  explicit Stills(Names classes) : classes_(std::move(classes)) {}

  struct Match {
    std::uint32_t scene = 0;  ///< Scenes are numbered from 0.
    std::uint64_t fingerprint = 0;
    bool repeats = false;
    bool is_frozen = false;         ///< Its camera's photo before had the very same picture, but for a clock.
    bool is_open_to_doubt = false;  ///< Only the order of the photos could settle whether it repeats.
  };

  /// Takes the next photo.
  Match match(const PhotoInfo& photo, const FrameSignature& signature, const Instances& instances);

  /// Whether repeats in no order were found so often that more will have been forgotten.
  [[nodiscard]] bool may_have_missed_repeats() const {
    return scene_count_ > most_scenes && distant_repeats_ > most_scenes / 100;
  }

  /// In fractions of the frame, so that photos of any size compare.
  struct Object {
    std::uint32_t class_index = 0;
    Box bounds;
    float area = 0;
    bool operator==(const Object&) const = default;
  };

  struct Scene {
    std::array<std::uint8_t, FrameSignature::cell_count> lumas = {};
    CellStatistics picture;
    std::vector<Object> objects;
    std::uint64_t picture_hash = 0;
    std::size_t camera_hash = 0;
    std::size_t folder_hash = 0;
    std::uint32_t number = 0;
  };

 private:
  static constexpr std::size_t most_scenes = 1000;

  [[nodiscard]] Scene scene_of(const PhotoInfo& photo, const FrameSignature& signature,
                               const Instances& instances) const;

  /// A camera's latest photo.
  struct Latest {
    std::string name;
    std::optional<Time> time;
    std::size_t photos = 0;
    std::size_t unnumbered = 0;
    std::array<std::uint32_t, FrameSignature::rows> row_hashes = {};
    std::uint64_t objects_hash = 0;

    /// Takes the next photo. False if it does not come after this one, as far as times or names tell.
    bool advance(const PhotoInfo& photo);
  };

  Names classes_;
  std::list<Scene> scenes_;  // the one that was last seen comes first
  std::map<std::size_t, Latest> latest_;
  bool is_shuffled_ = false;
  std::uint32_t scene_count_ = 0;
  std::size_t distant_repeats_ = 0;
};

}  // namespace velours
