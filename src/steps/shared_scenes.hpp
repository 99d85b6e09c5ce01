#pragma once

#include "belt/tracker.hpp"
#include "quality/statistics/stills.hpp"
#include "velours/step.hpp"

namespace velours::steps {

inline const Input<FrameSignature> signature_in{"signature", "What tells how the belt has moved between photos."};

/// Finds a lot's repeated photos, and follows the objects of the others. The work is done once for all summaries that
/// read the same inputs and count the same classes.
class SharedScenes {
 public:
  struct Scene {
    Stills::Match match;
    std::optional<belt::Progress> progress;  ///< None for a photo that repeats an earlier one.
  };

  SharedScenes(const Check& check, const Input<Photo>& photo, const Input<Instances>& instances, Names classes);

  /// For a summary that changes the instances, and so cannot share the work.
  void keep_apart(const std::string& step) { key_ += " for " + step; }

  /// Must be called once for each photo that the summary gets.
  const Scene& add(const Inputs& inputs, bool departed = false);
  /// At the lot's end: the objects that have not passed, with or without those of departed photos.
  [[nodiscard]] std::vector<belt::Passed> remaining(bool with_departed = false) const;
  [[nodiscard]] bool may_have_missed_repeats() const;

 private:
  struct State;

  const Input<Photo>* photo_;
  const Input<Instances>* instances_;
  Names classes_;
  std::string key_;
  std::shared_ptr<State> state_;
  std::size_t photos_ = 0;
};

/// What a lot's steps keep under `key`. The first to ask makes it from `arguments`.
template <class T>
std::shared_ptr<T> shared_in_lot(const Inputs& inputs, const std::string& key, const auto&... arguments) {
  std::any& place = (*inputs.shared)[key];
  if (!place.has_value()) place = std::make_shared<T>(arguments...);
  return std::any_cast<std::shared_ptr<T>>(place);
}

/// Those of these classes, and those that a person has taken out of them.
std::vector<belt::Sighting> sightings_in(const Instances& instances, std::span<const std::string> classes);

/// A departed photo may have none, and then counts as blank.
const FrameSignature& signature_or_blank(const Inputs& inputs);

}  // namespace velours::steps
