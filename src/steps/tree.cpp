#include <cmath>
#include <numeric>
#include <set>

#include "quality/report/gallery.hpp"
#include "quality/report/picture.hpp"
#include "quality/statistics/look_alikes.hpp"
#include "steps/shared_scenes.hpp"
#include "steps/steps.hpp"
#include "steps/summary_file.hpp"

namespace velours::steps {
namespace {

const Input<Composition> composition_in{"composition", "The groups, classes and shares.", Arity::one, Scope::lot};
const Input<Instances> instances_in{"instances", "The objects to show."};
const Input<Labels> labels_in{
    "labels", "A classifier's answers, with `descriptors: true`. Objects without one go by colour.", Arity::optional};
const Input<Photo> photo_in{"photo", "The photo to crop."};
const Output<CropTree> tree_out{"tree", "The tree, for `report` to show."};

const Param crops_param{
    "crops", Shape::integer(1, 200),
    "How many objects of each class to show, drawn evenly from the lot. All classes together show up to 600.", 40};

constexpr std::size_t most_crops = 600;
constexpr int thumbnail_side = 96;

struct Leaf {
  Thumbnail thumbnail;
  std::vector<float> descriptor;
};

/// The mean and the deviation of red, green and blue, over some of the object's runs.
std::vector<float> colours_of(const Image& photo, const Mask& mask) {
  constexpr int channels = Image::channels;
  std::array<double, channels> sums{};
  std::array<double, channels> squares{};
  double count = 0;
  const std::span<const Run> runs = mask.runs();
  for (std::size_t i = 0; i < runs.size(); i += runs.size() / 64 + 1) {
    for (std::ptrdiff_t x = runs[i].x0; x < runs[i].x1; ++x, ++count) {
      for (int c = 0; c < channels; ++c) {
        const double level = photo.row(runs[i].y)[x * channels + c];
        sums[c] += level;
        squares[c] += level * level;
      }
    }
  }
  std::vector<float> colours;
  for (int c = 0; c < channels; ++c) {
    const double mean = sums[c] / count;
    colours.push_back(static_cast<float>(mean));
    colours.push_back(static_cast<float>(std::sqrt(std::fmax(squares[c] / count - mean * mean, 0))));
  }
  return colours;
}

/// A network's descriptors are alike in their direction more than in their length.
std::vector<float> direction_of(std::vector<float> descriptor) {
  const float length = std::sqrt(std::inner_product(descriptor.begin(), descriptor.end(), descriptor.begin(), 0.0F));
  for (float& value : descriptor) value = std::isnormal(length) ? value / length : 0;
  return descriptor;
}

std::vector<std::vector<Thumbnail>> sort_alike(std::vector<Leaf> leaves) {
  std::map<std::size_t, std::vector<Leaf*>> by_kind;
  for (Leaf& leaf : leaves) by_kind[leaf.descriptor.size()].push_back(&leaf);
  std::vector<std::vector<Thumbnail>> sets;
  for (const auto& [length, comparable] : by_kind) {
    std::vector<std::vector<float>> descriptors;
    descriptors.reserve(comparable.size());
    for (Leaf* leaf : comparable) descriptors.push_back(std::move(leaf->descriptor));
    for (const auto& members : look_alikes(descriptors)) {
      auto& set = sets.emplace_back();
      for (const std::size_t member : members) set.push_back(std::move(comparable[member]->thumbnail));
    }
  }
  std::ranges::stable_sort(sets, std::greater(), &std::vector<Thumbnail>::size);
  return sets;
}

class Tree : public Summary {
 public:
  explicit Tree(Check& check)
      : name_(check.step_name()),
        scenes_(check, photo_in, instances_in, check.traits(composition_in).classes.value_or(Names())) {
    for (const Wire& wire : check.wires(labels_in)) check.expect_same_objects(check.traits(instances_in), wire);
    const Names classes = check.traits(composition_in).classes.value_or(Names());
    for (const std::string& name : classes) {
      samples_.emplace(name, std::clamp<std::size_t>(most_crops / classes.size(), 1, check[crops_param].integer(1)));
    }
  }

  void begin(OutputFolder* folder) override { file_.begin(folder, name_ + ".json"); }

  void add(const Inputs& inputs) override {
    const Instances& instances = inputs[instances_in];
    const std::optional<belt::Progress>& progress = scenes_.add(inputs).progress;
    if (!progress) return;
    for (const std::int64_t id : progress->removed) {
      if (const auto earlier = drawn_.extract(id)) samples_.at(earlier.mapped()).remove(id);
    }
    std::map<int, const std::vector<float>*> descriptors;
    if (const Labels* labels = inputs.find(labels_in)) {
      for (const Label& label : labels->items) {
        lacks_descriptors_ |= label.descriptor.empty();
        if (!label.descriptor.empty()) descriptors[label.instance_id] = &label.descriptor;
      }
    }
    for (const Instance& instance : instances.items) {
      const auto identity = progress->identities.find(instance.id);
      if (identity == progress->identities.end() || instance.mask.empty()) continue;
      const auto described = descriptors.find(instance.id);
      offer(inputs, instance, identity->second, described == descriptors.end() ? nullptr : described->second);
    }
  }

  void finish(const Inputs& inputs, const Lot& /*lot*/, Outputs& outputs) override {
    std::vector<Sample*> galleries;
    galleries.reserve(samples_.size());
    for (auto& [name, sample] : samples_) galleries.push_back(&sample);
    Sample::complete(galleries, outputs);

    const Composition& composition = inputs[composition_in];
    std::set<std::string> in_a_group;
    for (const Share& group : composition.groups) in_a_group.insert(group.parts.begin(), group.parts.end());
    CropTree tree;
    placed_.clear();
    for (const auto* shares : {&composition.groups, &composition.classes}) {
      for (const Share& share : *shares) {
        if (!in_a_group.contains(share.name) && share.count > 0)
          tree.branches.push_back(branch_of(composition, share, 0));
      }
    }
    if (file_) file_.take()->commit(tree.json());
    if (lacks_descriptors_)
      outputs.warnings.emplace_back(
          "the labels have no descriptors, so crops go by colour; set `descriptors: true` on the classifier");
    outputs.set(tree_out, std::move(tree));
  }

 private:
  using Sample = velours::report::Gallery<std::uint64_t, Leaf>;

  /// An object is drawn by lot once, and then goes with its best view and its class.
  void offer(const Inputs& inputs, const Instance& instance, const belt::Identity& identity,
             const std::vector<float>* described) {
    const auto earlier = drawn_.extract(identity.id);
    auto drawing = earlier ? samples_.at(earlier.mapped()).remove(identity.id) : std::nullopt;
    // Fibonacci hashing spreads the ids evenly, and alike in each run.
    const std::uint64_t ticket = static_cast<std::uint64_t>(identity.id) * 0x9E3779B97F4A7C15U;
    Sample& sample = samples_.at(identity.class_name);
    if (!sample.wants(ticket)) return;
    if (!drawing || identity.is_best_view) {
      const auto descriptor = described == nullptr ? std::vector<float>() : direction_of(*described);
      drawing.emplace(inputs[photo_in], inputs.replayed, [instance, descriptor](const Photo& photo) {
        return Leaf{velours::report::draw_thumbnail(photo, instance, thumbnail_side),
                    descriptor.empty() ? colours_of(photo.pixels(), instance.mask) : descriptor};
      });
    }
    sample.add(identity.id, ticket, std::move(*drawing));
    drawn_[identity.id] = identity.class_name;
  }

  [[nodiscard]] std::vector<Leaf> leaves_of(const std::string& class_name) const {
    std::vector<Leaf> leaves;
    for (auto& [ticket, leaf] : samples_.at(class_name).items())
      leaves.emplace_back(std::move(leaf)).thumbnail.class_name = class_name;
    return leaves;
  }

  CropTree::Branch branch_of(const Composition& composition, const Share& share, int depth) {
    CropTree::Branch branch{share.name, share.count, share.area_share};
    if (!placed_.insert(share.name).second) return branch;
    if (share.parts.empty()) branch.look_alikes = sort_alike(leaves_of(share.name));
    constexpr int deepest = 8;
    for (const std::string& name : depth < deepest ? share.parts : share.members) {
      const Share& part = composition.share(name);
      if (part.count > 0) branch.branches.push_back(branch_of(composition, part, depth + 1));
    }
    return branch;
  }

  std::string name_;
  SharedScenes scenes_;
  std::map<std::string, Sample> samples_;
  std::map<std::int64_t, std::string> drawn_;  // the class of each object that has been in a sample
  std::set<std::string> placed_;
  bool lacks_descriptors_ = false;
  SummaryFile file_;
};

}  // namespace

Step tree() {
  return Step::of<Tree>({
      .type = "tree",
      .help = "A tree to browse: groups, classes, then look-alike crops. Writes STEP.json, and `report` shows it.",
      .inputs = {composition_in, instances_in, labels_in, photo_in, signature_in},
      .outputs = {tree_out},
      .params = {crops_param},
      .known_as = {"velours_tree"},
      .finishes_repeatedly = true,
  });
}

}  // namespace velours::steps
