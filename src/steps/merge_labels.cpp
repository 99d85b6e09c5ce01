#include <fmt/format.h>

#include "steps/checks.hpp"
#include "steps/steps.hpp"
#include "velours/instances.hpp"

namespace velours::steps {
namespace {

const Input<Instances> instances_in{"instances", "The objects, with the detector's opinion."};
const Input<Labels> labels_in{"labels", "Classifiers' opinions of crops of those objects.", Arity::any_number};
const auto instances_out =
    Output<Instances>("instances", "The objects with the winning class and score, and every opinion.")
        .providing(trait::refined);

const Param map_param{"map", Shape::map(Shape::text()),
                      "New names for the detector's and the classifiers' classes. The probabilities of classes that "
                      "get one name add up."};
const Param confirm_param{"confirm", Shape::list(Shape::text()),
                          "Classifiers that do not vote, but veto an object if they know its class and name another."};
const Param veto_param{"veto", Shape::map(Shape::list(Shape::text())),
                       "Classifiers that do not vote, each with the classes of its own that veto an object."};
const Param veto_score_param{"veto_score", Shape::fraction(), "The least probability that a veto needs.", 0.5};
const Param vetoed_as_param{"vetoed_as", Shape::text(), "The class of a vetoed object. By default it is dropped."};

enum class Role { vote, confirm, veto };

/// One classifier, with its classes translated.
struct Judge {
  std::string step;
  Role role = Role::vote;
  Names classes = {};
  std::vector<std::size_t> translation = {};  // from the classifier's own classes
  std::vector<std::size_t> vetoing = {};      // among its own classes

  [[nodiscard]] Opinion opinion(const Label& label) const {
    std::vector<float> sums(classes.size());
    for (std::size_t i = 0; i < translation.size(); ++i) sums[translation[i]] += label.probabilities.at(i);
    const auto best = std::ranges::max_element(sums);
    return {step, classes.at(best - sums.begin()), std::min(*best, 1.0F)};
  }

  /// How sure it is that the object is no `class_name`; nothing if it has no objection.
  [[nodiscard]] std::optional<float> objection(const Label& label, const std::string& class_name) const {
    if (role == Role::veto) {
      float sum = 0;
      for (const std::size_t index : vetoing) sum += label.probabilities.at(index);
      return std::min(sum, 1.0F);
    }
    if (role == Role::vote || !contains(classes, class_name)) return std::nullopt;
    const Opinion own = opinion(label);
    return own.class_name == class_name ? std::nullopt : std::optional(own.score);
  }
};

class MergeLabels : public PhotoStep {
 public:
  explicit MergeLabels(Check& check)
      : map_(check[map_param]),
        veto_score_(static_cast<float>(check[veto_score_param].number())),
        vetoed_as_(check[vetoed_as_param].text()) {
    Traits traits = check.traits(instances_in);
    detector_ = traits.origin;
    bool all_known = traits.classes.has_value();
    Names heard = traits.classes.value_or(Names());
    Names classes;
    for (const std::string& name : heard) add_class(check, classes, translate(name), map_.where());

    for (const Wire& wire : check.wires(labels_in)) {
      check.expect_same_objects(traits, wire);
      const Judge& judge = judges_.emplace_back(appoint(check, wire));
      all_known = all_known && wire.traits.classes;
      for (const std::string& name : wire.traits.classes.value_or(Names())) add_once(heard, name);
      if (judge.role == Role::vote) {
        for (const std::string& name : judge.classes) add_class(check, classes, name, wire.where);
      }
    }
    if (all_known) {
      for (const auto& entry : map_.entries()) check.expect_among(heard, "class", entry.key, entry.where);
      Names kept = heard;
      std::erase_if(kept, [&](const std::string& name) { return translate(name) != name; });
      for (const auto& entry : map_.entries()) expect_no_slip(check, entry.value, kept);
      expect_no_slip(check, check[vetoed_as_param], classes);
      expect_common_ground(check, classes);
    }
    expect_wired_judges(check);
    if (!vetoed_as_.empty()) add_class(check, classes, vetoed_as_, check[vetoed_as_param].where());

    traits.classes = all_known ? std::optional(classes) : std::nullopt;
    traits.others.erase(trait::accuracy);  // which is of the detector alone
    check.declare(instances_out, traits);
  }

  void run(const Inputs& inputs, Outputs& outputs) override {
    std::map<int, std::vector<Testimony>> by_instance;
    const std::vector<const Labels*> all_labels = inputs.all(labels_in);
    for (std::size_t i = 0; i < judges_.size(); ++i) {
      for (const Label& label : all_labels[i]->items) by_instance[label.instance_id].push_back({judges_[i], label});
    }
    const Instances& instances = inputs[instances_in];
    Instances merged{.photo_size = instances.photo_size, .capped = instances.capped};
    for (const Instance& instance : instances.items) {
      if (auto decided = decide(instance, by_instance[instance.id])) merged.items.push_back(std::move(*decided));
    }
    outputs.set(instances_out, std::move(merged));
  }

 private:
  struct Testimony {
    const Judge& judge;
    const Label& label;
  };

  [[nodiscard]] std::string translate(const std::string& name) const { return map_[name] ? map_[name].text() : name; }

  [[nodiscard]] Judge appoint(Check& check, const Wire& wire) const {
    Judge judge{wire.source.step};
    const Names own = wire.traits.classes.value_or(Names());
    for (const std::string& name : own) judge.translation.push_back(add_once(judge.classes, translate(name)));

    if (std::ranges::count(check[confirm_param].items(), judge.step, &Setting::text) > 0) judge.role = Role::confirm;
    if (const Setting& vetoing = check[veto_param][judge.step]) {
      if (judge.role == Role::confirm)
        check.error(vetoing.where(), judge.step + " is in both confirm and veto; keep one");
      judge.role = Role::veto;
      for (const std::string& name : names_in(vetoing)) {
        check.expect_class(wire.traits, name, vetoing.where());
        judge.vetoing.push_back(index_of(own, name));
      }
    }
    return judge;
  }

  void expect_wired_judges(Check& check) const {
    Names wired;
    for (const Judge& judge : judges_) wired.push_back(judge.step);
    for (const Setting& item : check[confirm_param].items()) {
      if (item) check.expect_among(wired, "classifier", item.text(), item.where());
    }
    for (const auto& entry : check[veto_param].entries())
      check.expect_among(wired, "classifier", entry.key, entry.where);
  }

  /// A confirming classifier that knows none of the classes would let everything through.
  void expect_common_ground(Check& check, const Names& classes) const {
    for (const Judge& judge : judges_) {
      if (judge.role != Role::confirm || std::ranges::find_first_of(judge.classes, classes) != judge.classes.end())
        continue;
      check.error(check[confirm_param].where(),
                  judge.step + " knows none of the instances' classes; translate its names in map, or use veto");
    }
  }

  /// Nothing if the instance is dropped.
  [[nodiscard]] std::optional<Instance> decide(Instance instance, const std::vector<Testimony>& testimonies) const {
    instance.class_name = translate(instance.class_name);
    if (instance.opinions.empty()) instance.opinions.push_back({detector_, instance.class_name, instance.score});
    for (const auto& [judge, label] : testimonies) {
      const Opinion& opinion = instance.opinions.emplace_back(judge.opinion(label));
      if (judge.role != Role::vote || opinion.score <= instance.score) continue;
      instance.class_name = opinion.class_name;
      instance.score = opinion.score;
    }

    std::optional<float> strongest;
    for (const auto& [judge, label] : testimonies) {
      strongest = std::max(strongest, judge.objection(label, instance.class_name));
    }
    if (!strongest || *strongest < veto_score_) return instance;
    if (vetoed_as_.empty()) return std::nullopt;
    instance.class_name = vetoed_as_;
    instance.score = *strongest;
    return instance;
  }

  Setting map_;
  float veto_score_;
  std::string vetoed_as_;
  std::string detector_;
  std::vector<Judge> judges_;  // in the order of the wires
};

}  // namespace

Step merge_labels() {
  return Step::of<MergeLabels>({
      .type = "merge_labels",
      .help = "Gives each instance the most confident opinion, the detector's included, unless a classifier vetoes it.",
      .inputs = {instances_in, labels_in},
      .outputs = {instances_out},
      .params = {map_param, confirm_param, veto_param, veto_score_param, vetoed_as_param},
      .known_as = {"merge_mask_thcl_custom"},
      .disjoint_by_construction = true,
  });
}

}  // namespace velours::steps
