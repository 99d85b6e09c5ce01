#include "steps/shared_scenes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace velours::steps {

struct SharedScenes::State {
  explicit State(const Names& classes) : stills(classes) {}

  Stills stills;
  belt::Tracker tracker;
  belt::Tracker departed_tracker;  // so that they change nothing in the objects of the others
  std::size_t photos = 0;
  Scene latest = {};
};

SharedScenes::SharedScenes(const Check& check, const Input<Photo>& photo, const Input<Instances>& instances,
                           Names classes)
    : photo_(&photo),
      instances_(&instances),
      classes_(std::move(classes)),
      key_(fmt::format("scenes of {}", classes_)) {
  for (const Port* port : std::initializer_list<const Port*>{&photo, &instances, &signature_in}) {
    for (const Wire& wire : check.wires(*port)) key_ += fmt::format(" {}.{}", wire.source.step, wire.source.port);
  }
}

const SharedScenes::Scene& SharedScenes::add(const Inputs& inputs, bool departed) {
  if (!state_) state_ = shared_in_lot<State>(inputs, key_, classes_);
  // The first summary to get a photo does the work.
  if (++photos_ <= state_->photos) return state_->latest;
  state_->photos = photos_;
  const PhotoInfo& photo = inputs[*photo_].info();
  const FrameSignature& signature = signature_or_blank(inputs);
  const Instances& instances = inputs[*instances_];
  Scene& scene = state_->latest = {state_->stills.match(photo, signature, instances), std::nullopt};
  belt::Tracker& tracker = departed ? state_->departed_tracker : state_->tracker;
  // Behind a frozen picture, the belt may have run on.
  if (scene.match.repeats && !scene.match.is_frozen) tracker.add_repeat(photo);
  if (scene.match.repeats) return scene;

  if (departed) tracker.number_after(state_->tracker);
  scene.progress = tracker.add(scene.match.scene, photo, signature, sightings_in(instances, classes_));
  return scene;
}

std::vector<belt::Passed> SharedScenes::remaining(bool with_departed) const {
  if (!state_) return {};
  std::vector<belt::Passed> objects = state_->tracker.remaining();
  if (with_departed) std::ranges::move(state_->departed_tracker.remaining(), std::back_inserter(objects));
  return objects;
}

bool SharedScenes::may_have_missed_repeats() const { return state_ && state_->stills.may_have_missed_repeats(); }

std::vector<belt::Sighting> sightings_in(const Instances& instances, std::span<const std::string> classes) {
  std::vector<belt::Sighting> sightings;
  for (const Instance& instance : instances.items) {
    const belt::Sighting sighting = belt::Sighting::of(instance, instances.photo_size);
    if (contains(classes, instance.class_name)) {
      sightings.push_back(sighting);
    } else if (instance.is_corrected) {
      sightings.push_back(sighting.removed());
    }
  }
  for (const Instance& instance : instances.removed)
    sightings.push_back(belt::Sighting::of(instance, instances.photo_size).removed());
  return sightings;
}

const FrameSignature& signature_or_blank(const Inputs& inputs) {
  static const FrameSignature blank;
  const FrameSignature* signature = inputs.find(signature_in);
  return signature != nullptr ? *signature : blank;
}

}  // namespace velours::steps
