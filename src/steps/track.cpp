#include "steps/shared_scenes.hpp"
#include "steps/steps.hpp"

namespace velours::steps {
namespace {

const Input<Instances> instances_in{"instances", "The objects to follow."};
const Input<Photo> photo_in{"photo", "The photo, for its name, time and camera."};
const Output<Instances> instances_out{"instances", "The same, each with its track and the class voted so far."};

class TrackObjects : public SequenceStep {
 public:
  explicit TrackObjects(Check& check)
      : name_(check.step_name()), classes_(check.traits(instances_in).classes.value_or(Names())) {
    check.declare(instances_out, check.traits(instances_in));
  }

  void run(const Inputs& inputs, Outputs& outputs) override {
    // One for all cameras, so that ids are unique in the lot, and an object keeps its own into the next folder.
    const auto lot = shared_in_lot<Tracks>(inputs, name_);
    const PhotoInfo& photo = inputs[photo_in].info();
    Instances instances = inputs[instances_in];
    const belt::Progress progress =
        lot->tracker.add(0, photo, signature_or_blank(inputs), sightings_in(instances, classes_));

    const auto is_removed = [&](const Instance& instance) { return !progress.identities.contains(instance.id); };
    std::ranges::copy_if(instances.items, std::back_inserter(instances.removed), is_removed);
    std::erase_if(instances.items, is_removed);
    for (Instance& instance : instances.items) {
      const belt::Identity& identity = progress.identities.at(instance.id);
      Track& track = lot->by_id[identity.id];
      if (identity.is_best_view) track = {identity.id, 0, photo.name, instance.id};
      track.sightings = identity.sightings;
      instance.track = track;
      instance.class_name = identity.class_name;
    }
    for (const belt::Passed& object : progress.passed) lot->by_id.erase(object.id);
    outputs.set(instances_out, std::move(instances));
  }

 private:
  struct Tracks {
    belt::Tracker tracker;
    std::map<std::int64_t, Track> by_id;
  };

  std::string name_;
  Names classes_;
};

}  // namespace

Step track() {
  return Step::of<TrackObjects>({
      .type = "track",
      .help =
          "Follows each object from photo to photo, by the belt's motion. It gives the object an id that lasts, its "
          "best view, and a class voted over its sightings.",
      .inputs = {instances_in, photo_in, signature_in},
      .outputs = {instances_out},
      .disjoint_by_construction = true,
      .takes_departed = true,
  });
}

}  // namespace velours::steps
