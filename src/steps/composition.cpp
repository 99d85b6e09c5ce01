#include "velours/composition.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/about.hpp"
#include "base/text.hpp"
#include "quality/statistics/composition_files.hpp"
#include "quality/statistics/tally.hpp"
#include "steps/checks.hpp"
#include "steps/model_checks.hpp"
#include "steps/shared_scenes.hpp"
#include "steps/steps.hpp"
#include "steps/summary_file.hpp"
#include "velours/photo.hpp"

namespace velours::steps {
namespace {

const auto instances_in =
    Input<Instances>("instances", "The objects, as priority_nms gives them.").requiring(trait::disjoint);
const Input<Photo> photo_in{"photo", "The photo, for its name, time and camera."};
const Output<Composition> composition_out{"composition", "The lot's shares and verdict."};

const Param ignore_param{"ignore", Shape::list(Shape::class_name()), "Classes that count for nothing."};
const Param rest_param{"rest", Shape::text(),
                       "The class of the pixels that no instance covers. It suits only a fully covered belt."};
const Param region_param{
    "region", Shape::list(Shape::either(Shape::number(0, 1e6), Shape::list(Shape::number(0, 1e6)))),
    "Where the belt shows, for `rest`, `belt_width` and limits by count. In pixels: [x0, y0, x1, y1], or a polygon "
    "[[x, y], …]. By default the whole photo."};
const Param region_size_param{
    "region_size", Shape::list(Shape::integer(1, 1'000'000)),
    "The [width, height] of the photo that `region` was drawn on, for a lot with photos of several sizes."};
const Param groups_param{"groups", Shape::map(Shape::list(Shape::text())), "Named sets of classes and other groups."};
const Param limits_param{
    "limits",
    Shape::map(Shape::record({{"min", Shape::fraction()},
                              {"max", Shape::small_fraction()},
                              {"by", Shape::choice({"area", "mass", "count"})}})),
    "Bounds on the share of classes and groups, such as 0.5%. A `max` of 0.1 or more needs its % sign. By default they "
    "are on the area."};
const Param grammage_param{
    "grammage", Shape::map(Shape::number(1e-9, 1e9)),
    "Mass per area of every class, to estimate mass shares. Kilograms per hour take it as g/m²."};
const Param field_of_view_param{
    "field_of_view", Shape::map(Shape::list(Shape::number(1e-6, 1e6))),
    "The [width, height] of belt that each camera sees, in metres, by its name or folder. By default all see as much."};
const Param belt_width_param{"belt_width", Shape::number(1e-6, 1e6),
                             "How many metres of moving belt the picture, or `region`, spans from side to side."};
const Param min_seen_param{"min_seen", Shape::fraction(),
                           "The part of a lot's or slice's time that each camera must have seen for a pass.", 0.5};
const Param stills_param{"stills", Shape::choice({"count_once", "count_all"}),
                         "What to do with photos that show the same objects, as when they overlap or the belt stands.",
                         "count_once"};
const Param good_day_param{
    "good_day", Shape::file(),
    "This step's JSON file from a day with a clean lens. Photos are then held against it, not against each other."};

/// Reads the parameters, which refer to the classes and to each other.
class RulesReader {
 public:
  explicit RulesReader(Check& check) : check_(check), known_(check.traits(instances_in).classes.has_value()) {
    const Traits traits = check.traits(instances_in);
    ignored_ = names_in(check[ignore_param]);
    rules_.classes = traits.classes.value_or(Names());
    std::erase_if(rules_.classes, [&](const std::string& name) { return contains(ignored_, name); });
    read_rest();
    read_region();
    read_region_size();
    read_field_of_view();
    read_groups();
    read_limits();
    read_grammage();
    rules_.counts_repeats = check[stills_param].text() == "count_all";
    load_file(check, check[good_day_param],
              [&](const std::filesystem::path& file) { rules_.good_day = read_good_day(file); });
    rules_.min_seen = check[min_seen_param].number();
    rules_.known_pictures = traits.value<std::map<std::string, double>>(trait::known_pictures);
  }

  [[nodiscard]] const TallyRules& rules() const { return rules_; }

 private:
  /// Reports a name that is neither a counted class nor, if `or_group`, a group.
  void expect_counted(const std::string& name, const Location& where, bool or_group) {
    Names names = rules_.classes;
    if (or_group) {
      for (const auto& group : check_[groups_param].entries()) names.push_back(group.key);
    }
    if (contains(ignored_, name)) {
      check_.error(where, in_quotes(name) + " is ignored, so it has no share; take it out here or in `ignore`");
    } else if (known_) {
      check_.expect_among(names, or_group ? "class or group" : "class", name, where);
    }
  }

  void read_rest() {
    const Setting& rest = check_[rest_param];
    if (!rest) return;
    rules_.rest = rest.text();
    expect_no_slip(check_, rest, rules_.classes);
    add_class(check_, rules_.classes, rules_.rest, rest.where());
    expect_counted(rules_.rest, rest.where(), false);
  }

  void read_region() {
    const Setting& region = check_[region_param];
    if (!region) return;
    const bool limits_a_count = std::ranges::any_of(check_[limits_param].entries(), [](const auto& limit) {
      const auto& [name, bounds, where] = limit;
      return bounds["by"].text() == "count";
    });
    if (!check_.given(rest_param) && !check_.given(belt_width_param) && !limits_a_count) {
      check_.error(region.where(),
                   "region only bounds `rest`, `belt_width` or a limit by count; set one of them too, or remove it");
    }
    const auto& items = region.items();
    const auto all_hold = [&](std::size_t count) {
      return std::ranges::all_of(items, [&](const Setting& item) { return item.items().size() == count; });
    };
    if (items.size() >= 3 && all_hold(2)) {
      for (const Setting& point : items)
        rules_.region.push_back({point.items()[0].number(), point.items()[1].number()});
    } else if (items.size() == 4 && all_hold(0) && items[0].number() < items[2].number() &&
               items[1].number() < items[3].number()) {
      const Point low{items[0].number(), items[1].number()};
      const Point high{items[2].number(), items[3].number()};
      rules_.region = {low, {high.x, low.y}, high, {low.x, high.y}};
    } else {
      return check_.error(region.where(),
                          "region must be [x0, y0, x1, y1] with x0 < x1 and y0 < y1, or three or more points [x, y]");
    }
    if (std::ranges::all_of(rules_.region, [](Point point) { return point.x <= 1 && point.y <= 1; })) {
      check_.error(region.where(), "region is in pixels, not in fractions of the photo");
    }
  }

  /// None after a mistake.
  std::optional<std::array<double, 2>> read_sides(const Setting& sides, const std::string& what) {
    if (!sides) return std::nullopt;
    const auto& items = sides.items();
    if (items.size() == 2) return std::array{items[0].number(1), items[1].number(1)};
    check_.error(sides.where(), what + " must be [width, height]");
    return std::nullopt;
  }

  void read_region_size() {
    const auto sides = read_sides(check_[region_size_param], region_size_param.name);
    if (!sides) return;
    if (!check_.given(region_param))
      check_.error(check_[region_size_param].where(), "region_size only scales `region`; set that too, or remove it");
    rules_.region_size = Size{static_cast<int>(sides->front()), static_cast<int>(sides->back())};
  }

  void read_field_of_view() {
    for (const auto& [camera, written, where] : check_[field_of_view_param].entries()) {
      const auto sides = read_sides(written, "the field of view of " + in_quotes(camera));
      if (sides) rules_.belt_in_view[camera] = sides->front() * sides->back();
    }
    const Setting& width = check_[belt_width_param];
    if (width) rules_.belt_width = width.number();
    if (width && check_.given(field_of_view_param))
      check_.error(width.where(), "belt_width and field_of_view both give the belt's size; keep one");
  }

  void read_groups() {
    for (const auto& [name, members, where] : check_[groups_param].entries()) {
      if (contains(rules_.classes, name) || contains(ignored_, name)) {
        check_.error(where, in_quotes(name) + " is a class; give the group another name");
        continue;
      }
      if (members && members.items().empty()) check_.error(where, "the group " + in_quotes(name) + " is empty");
      for (const Setting& member : members.items()) {
        if (member) expect_counted(member.text(), member.where(), true);
      }
      rules_.groups.push_back({.name = name, .members = classes_in(name, where), .parts = names_in(members)});
    }
  }

  /// Through groups within groups, each class once.
  Names classes_in(const std::string& group, const Location& where) {
    Names reached{group};
    for (std::size_t i = 0; i < reached.size(); ++i) {
      if (contains(rules_.classes, reached[i])) continue;
      for (const Setting& member : check_[groups_param][reached[i]].items()) {
        if (member.text() == group) check_.error(where, "the group " + in_quotes(group) + " contains itself");
        add_once(reached, member.text());
      }
    }
    std::erase_if(reached, [&](const std::string& name) { return !contains(rules_.classes, name); });
    return reached;
  }

  void read_limits() {
    for (const auto& [name, bounds, where] : check_[limits_param].entries()) {
      expect_counted(name, where, true);
      const auto bound = [&](const char* key) {
        return bounds[key] ? std::optional(bounds[key].number()) : std::nullopt;
      };
      const Limit& limit = rules_.limits.emplace_back(Limit{.name = name,
                                                            .min = bound("min"),
                                                            .max = bound("max"),
                                                            .by_mass = bounds["by"].text() == "mass",
                                                            .by_count = bounds["by"].text() == "count"});
      if (bounds && std::ranges::all_of(bounds.entries(), [](const auto& entry) { return entry.key == "by"; }))
        check_.error(where, "the limit on " + in_quotes(name) + " needs min or max");
      if (limit.by_mass && !check_.given(grammage_param))
        check_.error(where, "the limit on " + in_quotes(name) + " is by mass, so it needs a `grammage` for each class");
      if (limit.by_count && holds_assumed_rest(name))
        check_.error(where, "the limit on " + in_quotes(name) + " is by count, but `rest` has no objects to count");
      if (limit.min.value_or(0) > limit.max.value_or(1)) {
        check_.error(where, "no lot can meet the limit on " + in_quotes(name) + ", as min is above max");
      }
    }
  }

  [[nodiscard]] bool holds_assumed_rest(const std::string& name) const {
    const auto group = std::ranges::find(rules_.groups, name, &Share::name);
    const bool is_only_assumed =
        known_ && !rules_.rest.empty() && !contains(*check_.traits(instances_in).classes, rules_.rest);
    return is_only_assumed &&
           (name == rules_.rest || (group != rules_.groups.end() && contains(group->members, rules_.rest)));
  }

  void read_grammage() {
    const Setting& grammage = check_[grammage_param];
    if (!grammage) return;
    Names missing = rules_.classes;
    for (const auto& [name, value, where] : grammage.entries()) {
      expect_counted(name, where, false);
      std::erase(missing, name);
    }
    if (known_ && !missing.empty())
      check_.error(grammage.where(), "grammage needs every class; add " + listed(missing));
    for (const std::string& name : rules_.classes) rules_.grammage.push_back(grammage[name].number());
  }

  Check& check_;
  bool known_;  // whether the classes are
  Names ignored_;
  TallyRules rules_;
};

/// A class counts against an upper limit on it, and against a lower limit on others. Its pixels weigh the more, the
/// tighter that limit is.
Traits traits_of(const TallyRules& rules) {
  std::vector<bool> is_unwanted(rules.classes.size());
  std::vector<double> weights(rules.classes.size(), 1);
  for (const Limit& limit : rules.limits) {
    const auto group = std::ranges::find(rules.groups, limit.name, &Share::name);
    const Names limited = group == rules.groups.end() ? Names{limit.name} : group->members;
    const double allowed = limit.max.value_or(1 - limit.min.value_or(0));
    for (std::size_t index = 0; index < rules.classes.size(); ++index) {
      if (contains(limited, rules.classes[index]) != limit.max.has_value()) continue;
      is_unwanted[index] = true;
      const bool by_mass = limit.by_mass && !rules.grammage.empty();
      const double density = by_mass ? rules.grammage[index] / std::ranges::min(rules.grammage) : 1;
      weights[index] = std::fmax(weights[index], density / std::max(allowed, 1e-6));
    }
  }
  Names unwanted;
  for (std::size_t index = 0; index < rules.classes.size(); ++index) {
    if (is_unwanted[index]) unwanted.push_back(rules.classes[index]);
  }
  return {.classes = rules.classes, .others = {{trait::unwanted, unwanted}, {trait::weights, weights}}};
}

Names labelled_classes(const Check& check, const TallyRules& rules) {
  Names classes = check.traits(instances_in).classes.value_or(Names());
  if (!rules.rest.empty()) add_once(classes, rules.rest);
  return classes;
}

class Compose : public Summary {
 public:
  explicit Compose(Check& check)
      : name_(check.step_name()),
        tally_(RulesReader(check).rules()),
        scenes_(check, photo_in, instances_in, tally_.rules().classes),
        checks_(check, check.traits(instances_in), labelled_classes(check, tally_.rules())) {
    if (checks_.audit() != nullptr) scenes_.keep_apart(name_);
    check.declare(composition_out, traits_of(tally_.rules()));
  }

  void begin(OutputFolder* folder) override {
    json_.begin(folder, name_ + ".json");
    csv_.begin(folder, name_ + ".csv");
    photos_csv_.begin(folder, name_ + ".photos.csv");
  }

  void add(const Inputs& inputs) override { tally(inputs, /*departed=*/false); }

  void add_departed(const Inputs& inputs) override {
    inputs.find(instances_in) != nullptr ? tally(inputs, /*departed=*/true) : tally_.add_unknown_departed();
  }

  void finish(const Inputs& /*inputs*/, const Lot& lot, Outputs& outputs) override {
    if (checks_.audit() != nullptr && lot.period_name().empty()) tally_.reviews.expect(checks_.audit()->photo_count());
    Tally whole = lot.is_open ? Tally(tally_) : Tally(std::move(tally_));
    Composition composition = std::move(whole).conclude(
        lot, follows() ? scenes_.remaining(/*with_departed=*/true) : std::vector<belt::Passed>(),
        scenes_.may_have_missed_repeats(), checks_.accuracy_for(lot));
    if (checks_.audit() != nullptr) composition.model_errors.audit_files = checks_.audit()->paths();
    if (json_) {
      json_.take()->commit(composition.json());
      csv_.take()->commit(std::string(composition_columns) + composition_rows(composition));
      write_photo_rows(*composition.series, *photos_csv_.take());
    }
    outputs.set(composition_out, std::move(composition));
  }

 private:
  /// Labels of a drawn photo measure the model's errors. Those of any other photo take the place of its results.
  void tally(const Inputs& inputs, bool departed) {
    const Photo& photo = inputs[photo_in];
    const Instances& found = inputs[instances_in];
    static const Review untouched;
    const Review& review = photo.info().review ? *photo.info().review : untouched;
    const Instances* baseline = review.baseline ? &*review.baseline : nullptr;
    const std::optional<Instances> labelled = labels_of(photo, review, found);
    if (labelled && !review.is_drawn) {
      Inputs corrected = inputs;
      corrected.values[instances_in.name] = {replace_by_labels(found, *labelled)};
      count(corrected, departed);
      tally_.add_review(baseline != nullptr ? baseline : &found, 0, nullptr);
    } else {
      count(inputs, departed);
      if (review.is_drawn || baseline != nullptr)
        tally_.add_review(baseline, review.draw_number, labelled ? &*labelled : nullptr);
    }
    if (departed) return;
    const bool is_own_audit =
        review.compositions.empty() ? checks_.audit() != nullptr : contains(review.compositions, name_);
    tally_.reviews.add(photo.name(), review, baseline != nullptr ? *baseline : found, labelled, is_own_audit);
  }

  std::optional<Instances> labels_of(const Photo& photo, const Review& review, const Instances& found) {
    if (review.confirmed && contains(review.compositions, name_)) return review.confirmed;
    return about(photo.name(), [&]() -> std::optional<Instances> {
      const labels::LabelledPhoto* listed = checks_.audit() != nullptr ? checks_.audit()->find(photo.info()) : nullptr;
      if (listed == nullptr) return std::nullopt;
      tally_.reviews.claim(listed->path, photo.name(), review);
      return checks_.audit()->instances(*listed, photo, review, found);
    });
  }

  void count(const Inputs& inputs, bool departed) {
    const auto& [match, progress] = scenes_.add(inputs, departed);
    tally_.add(inputs[photo_in].info(), signature_or_blank(inputs), inputs[instances_in], match,
               progress && follows() ? &*progress : nullptr, departed);
  }

  [[nodiscard]] bool follows() const { return !tally_.rules().counts_repeats; }

  std::string name_;
  Tally tally_;
  SharedScenes scenes_;
  ModelChecks checks_;
  SummaryFile json_;
  SummaryFile csv_;
  SummaryFile photos_csv_;
};

}  // namespace

Step composition() {
  return Step::of<Compose>({
      .type = "composition",
      .help = "Pools the photos of the lot into counts, shares, their intervals and a verdict. Where photos overlap, "
              "each object counts once. Writes STEP.json, STEP.csv and "
              "STEP.photos.csv.",
      .inputs = {instances_in, photo_in, signature_in},
      .outputs = {composition_out},
      .params = {ignore_param, rest_param, region_param, region_size_param, groups_param, limits_param, grammage_param,
                 field_of_view_param, belt_width_param, min_seen_param, stills_param, good_day_param, accuracy_param,
                 audit_param},
      .known_as = {"final"},
      .finishes_repeatedly = true,
  });
}

}  // namespace velours::steps
