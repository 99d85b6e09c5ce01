#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <set>

#include "base/about.hpp"
#include "base/frame.hpp"
#include "base/name_order.hpp"
#include "base/text.hpp"
#include "io/labels/read_labels.hpp"
#include "jobs/evaluation/accumulator.hpp"
#include "jobs/evaluation/class_names.hpp"
#include "jobs/evaluation/crowds.hpp"
#include "jobs/evaluation/files.hpp"
#include "jobs/evaluation/fitness.hpp"
#include "jobs/evaluation/judged_job.hpp"
#include "jobs/review/training_set.hpp"
#include "jobs/review_file.hpp"
#include "quality/statistics/audit_labels.hpp"
#include "velours/composition.hpp"

namespace velours {
namespace evaluation {
namespace {

constexpr const char* page_name = "evaluation.html";
constexpr std::size_t most_worst_photos = 8;

bool are_boxes(const Instances& instances) {
  return std::ranges::all_of(instances.items,
                             [](const Instance& one) { return one.mask.area() == one.mask.bounds().size().area(); });
}

/// In how many of the labelled photos an object shows. They are taken to be neighbours, which is the safe side.
double sightings_per_object(const Composition& lot, std::size_t labelled_photos) {
  double sightings = 0;
  double objects = 0;
  for (const Share& share : lot.classes) {
    sightings += static_cast<double>(share.sightings);
    objects += static_cast<double>(share.count);
  }
  return objects > 0 ? std::clamp(sightings / objects, 1.0, static_cast<double>(labelled_photos)) : 1;
}

/// What only all the photos together show.
struct Survey {
  bool job_has_masks = false;
  bool labels_have_masks = false;
  std::size_t capped = 0;
  std::size_t crowded = 0;  ///< Photos with more labelled objects of a class than AP counts.
  std::set<std::string> found_classes;

  void add(const Instances& found, const Instances& labelled) {
    job_has_masks |= !are_boxes(found);
    labels_have_masks |= !are_boxes(labelled);
    capped += found.capped ? 1 : 0;
    std::map<std::string_view, std::size_t> counts;
    const auto is_too_many = [&](const Instance& one) { return ++counts[one.class_name] > most_per_class; };
    crowded += std::ranges::any_of(labelled.items, is_too_many) ? 1 : 0;
    for (const Instance& instance : found.items) found_classes.insert(instance.class_name);
  }
};

/// A photo that is both in the job and in the labels.
struct Pair {
  PhotoFile photo;
  const labels::LabelledPhoto* labels = nullptr;
  Evaluation::WorstPhoto mistakes = {};
  bool may_be_trained_on = false;

  [[nodiscard]] auto badness() const {
    return std::pair(mistakes.missed + mistakes.false_alarms + mistakes.misnamed, mistakes.wrong_pixels);
  }
};

class Comparison {
 public:
  Comparison(const std::filesystem::path& job_folder, const std::filesystem::path& labels_file,
             EvaluationOptions options)
      : job_(job_folder, options.step),
        labels_(labels::read_labels(labels_file)),
        options_(std::move(options)),
        names_(labels_.classes(), options_.class_map) {
    evaluation_.step = job_.step();
    evaluation_.remarks = labels_.all_remarks();
    pair_up();
    mark_training_photos(job_folder, labels_file);
    settle_crowds();
  }

  [[nodiscard]] const JudgedJob& job() const { return job_; }
  [[nodiscard]] const labels::LabelSet& label_set() const { return labels_; }

  Evaluation& judge() {
    Accumulator accumulator(names_.labelled());
    std::vector<ByExtent<Evaluation::WorstPhoto>> mistakes;
    for (const Pair& pair : pairs_) {
      Instances found = found_in(pair);
      const Instances labelled = labelled_in(pair, found.photo_size);
      survey_.add(found, labelled);
      mistakes.push_back(accumulator.add(std::move(found), labelled, options_.min_score));
    }
    const Extent extent = choose_extent();
    settle_options();
    accumulator.settle(extent, options_.ignore, options_.rest);
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      pairs_[i].mistakes = mistakes[i][extent];
      pairs_[i].mistakes.name = pairs_[i].photo.name;
    }
    add_figures(accumulator);
    measure_accuracy(extent);
    std::ranges::stable_sort(pairs_, std::greater(), &Pair::badness);
    pairs_.resize(std::min(pairs_.size(), most_worst_photos));
    std::erase_if(pairs_, [](const Pair& pair) { return pair.badness() == Pair().badness(); });
    for (const Pair& pair : pairs_) evaluation_.worst.push_back(pair.mistakes);
    return evaluation_;
  }

  /// After `judge`.
  std::vector<SideBySide> draw_worst() {
    std::vector<SideBySide> pictures;
    for (const Pair& pair : pairs_) {
      const Photo photo = job_.reopen(pair.photo);
      if (!is_readable(photo)) continue;
      const Instances found = counted_in(pair);
      pictures.push_back({pair.mistakes, report::draw_picture(photo, labelled_in(pair, found.photo_size)),
                          report::draw_picture(photo, found)});
    }
    if (const std::size_t gone = pairs_.size() - pictures.size(); gone > 0) {
      remark("Not shown, as they have moved or changed since the job: {} of the worst photos.", gone);
    }
    return pictures;
  }

 private:
  template <class... Arguments>
  void remark(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
    evaluation_.remarks.push_back(fmt::format(pattern, std::forward<Arguments>(arguments)...));
  }

  /// An audit's photos have other names than in the job.
  void pair_by_tags(std::span<const PhotoFile> done) {
    auto tagged = AuditLabels::by_tag(labels_);
    std::set<const labels::LabelledPhoto*> paired;
    for (const Pair& pair : pairs_) paired.insert(pair.labels);
    std::erase_if(tagged, [&](const auto& entry) { return paired.contains(entry.second); });
    for (auto photo = done.begin(); photo != done.end() && !tagged.empty(); ++photo) {
      if (const auto entry = tagged.extract(AuditLabels::tag_of(job_.checksum(*photo))))
        pairs_.push_back({*photo, entry.mapped()});
    }
  }

  void pair_up() {
    const std::vector<PhotoFile> done = job_.done_photos();
    for (const auto& [photo, labelled] : labels_.pair_with(done)) pairs_.push_back({*photo, labelled});
    pair_by_tags(done);
    if (pairs_.empty())
      throw Error(fmt::format("{} lists none of the job's photos, such as {}", labels_.name(), done.front().name));
    // pycocotools breaks ties between scores by the images' ids.
    std::ranges::sort(pairs_, {},
                      [](const Pair& pair) { return std::pair(parse_number(pair.labels->id), pair.labels->id); });

    Lot& lot = evaluation_.lot;
    lot.done = pairs_.size();
    std::set<std::string> labelled;
    for (const PhotoFile& photo : job_.failed_photos()) {
      if (about(photo.name, [&] { return labels_.find_if_listed({photo.name, photo.path}); }) != nullptr)
        labelled.insert(photo.name);
    }
    std::ranges::copy_if(job_.status().lot.failed, std::back_inserter(lot.failed),
                         [&](const FailedPhoto& photo) { return labelled.contains(photo.name); });
    if (!lot.failed.empty()) remark("Left out, as they failed in the job: {}.", listed(names_of(lot.failed)));
    if (done.size() > lot.done)
      remark("Left out, as {} does not list them: {} of the job's photos.", labels_.name(), done.size() - lot.done);
    if (labels_.photos().size() > lot.done + lot.failed.size()) {
      remark("Left out, as the job has not done them: {} of the labelled photos.",
             labels_.photos().size() - lot.done - lot.failed.size());
    }
  }

  void mark_training_photos(const std::filesystem::path& job_folder, const std::filesystem::path& labels_file) {
    const Names files = job::files_in(job_.recipe());
    const bool are_all = job::is_unfit_training_set(labels_file, files);
    const job::ReviewFile::Contents review = job::ReviewFile::read(job_folder);
    const std::string note = job_.trained_on();
    const std::vector<std::string_view> starts = split(note, ' ');
    const std::set<std::string_view> learnt(starts.begin(), starts.end());
    for (Pair& pair : pairs_) {
      const std::string checksum = job_.checksum(pair.photo);
      pair.may_be_trained_on = are_all || review.may_be_trained_on(checksum, files) ||
                               (!note.empty() && learnt.contains(checksum.substr(0, starts.front().size())));
    }
    if (const std::size_t count = std::ranges::count_if(pairs_, &Pair::may_be_trained_on); count > 0)
      remark(
          "Learnt by the model or exported for training, so they flatter the other figures and are no part of the "
          "accuracy: {}.",
          counted(count, "photo"));
  }

  void measure_accuracy(Extent extent) {
    std::vector<Pair> in_order = pairs_;
    std::erase_if(in_order, std::mem_fn(&Pair::may_be_trained_on));
    if (in_order.empty()) return;
    std::ranges::sort(in_order, comes_before, [](const Pair& pair) { return pair.photo.name; });
    std::vector<Confusion> photos;
    photos.reserve(in_order.size());
    for (const Pair& pair : in_order) {
      const Instances found = counted_in(pair);
      photos.push_back(Confusion::of(found, labelled_in(pair, found.photo_size), extent));
    }
    const Composition* lot = job_.composition();
    Accuracy accuracy = Accuracy::of(photos, lot != nullptr ? sightings_per_object(*lot, photos.size()) : 1);
    accuracy.models = job::files_in(job_.recipe(), ".model");
    const std::optional<double> own_min_score = lot != nullptr ? min_score_of(lot->models) : std::nullopt;
    if (lot != nullptr) accuracy.sizes = sizes_of(lot->models);
    if (own_min_score) accuracy.min_score = std::max(*own_min_score, options_.min_score);
    if (job_.is_last() && options_.min_score <= own_min_score.value_or(0) && evaluation_.class_mismatch.empty())
      accuracy.recipe = job::recipe_checksum(job_.recipe());
    evaluation_.rates = accuracy.by_class();
    evaluation_.recall = accuracy.recall();
    if (lot != nullptr) evaluation_.fitness = fitness_for_limits(accuracy, *lot);
    evaluation_.accuracy = std::make_shared<const Accuracy>(std::move(accuracy));
  }

  void settle_crowds() {
    CrowdCount count;
    for (const Pair& pair : pairs_) count.add(pair.labels->annotations());
    if (count.crowds == 0 || options_.crowds == Crowds::objects) return;
    if (options_.crowds == Crowds::unstated && !count.are_heaps()) {
      throw Error(
          fmt::format("{} has {} with iscrowd, which COCO sets on heaps and some tools on any painted mask; add "
                      "--crowds ignore or --crowds objects",
                      labels_.name(), counted(count.crowds, "annotation")));
    }
    remark("Taken for heaps, and so neither found nor missed: {} with iscrowd.", counted(count.crowds, "annotation"));
  }

  Instances found_in(const Pair& pair) {
    Instances found = about(pair.photo.name, [&] { return job_.instances(pair.photo); });
    for (Instance& instance : found.items) instance.class_name = names_.common(instance.class_name);
    return found;
  }

  /// Those that score enough, the surest first.
  Instances counted_in(const Pair& pair) {
    Instances found = found_in(pair);
    std::erase_if(found.items, [&](const Instance& one) { return one.score < static_cast<float>(options_.min_score); });
    std::ranges::stable_sort(found.items, std::greater(), &Instance::score);
    return found;
  }

  Instances labelled_in(const Pair& pair, Size size) {
    Instances labelled = about(pair.photo.name, [&] {
      return pair.labels->instances(size, [&] { return job_.reopen(pair.photo).orientation(); });
    });
    for (Instance& instance : labelled.items) {
      instance.class_name = names_.common(instance.class_name);
      instance.crowd &= options_.crowds != Crowds::objects;
    }
    return labelled;
  }

  /// What to match by: a box would rarely match an outline by its pixels.
  Extent choose_extent() {
    const auto& [job_has_masks, labels_have_masks, capped, crowded, found_classes] = survey_;
    if (capped > 0) remark("The detector reached max_objects in {}.", counted(capped, "photo"));
    if (crowded > 0) {
      remark(
          "AP counts {} instances of a class in a photo, and {} more labelled, so it cannot reach 1. Recall counts "
          "all.",
          most_per_class, counted(crowded, "photo") + (crowded == 1 ? " has" : " have"));
    }
    if (found_classes.empty() || (job_has_masks && labels_have_masks)) return Extent::mask;
    remark("The {} are only boxes, so objects are matched by their boxes, and mask AP and the shares say little.",
           job_has_masks ? "labels" : "job's masks");
    return Extent::box;
  }

  /// So that the measured shares are those of the job's report.
  void follow_composition() {
    const Composition* composition = job_.composition();
    if (composition == nullptr) return;
    std::set<std::string> counted_classes;
    for (const Share& share : composition->classes) counted_classes.insert(lower_case(names_.common(share.name)));
    // An earlier step's class may be absent because it was renamed.
    if (job_.is_last()) {
      std::ranges::copy_if(survey_.found_classes, std::back_inserter(options_.ignore),
                           [&](const std::string& name) { return !counted_classes.contains(lower_case(name)); });
    }
    options_.rest = composition->rest;
  }

  void settle_options() {
    if (options_.ignore.empty() && options_.rest.empty()) follow_composition();
    names_.expect_map_used();
    for (std::string& name : options_.ignore) {
      if (!names_.is_known(name)) throw Error("cannot ignore an " + unknown("class", name, names_.known()));
      name = names_.common(name);
    }
    if (!options_.rest.empty()) {
      options_.rest = names_.common(options_.rest);
      remark("In the shares, all of a photo that no object covers is {}.", options_.rest);
    }
    if (!options_.ignore.empty()) remark("The shares ignore {}.", listed(options_.ignore));
  }

  void add_figures(const Accumulator& accumulator) {
    const Evaluation::Figures all = accumulator.figures(0);
    Evaluation::Figures& figures = evaluation_.figures = accumulator.figures(options_.min_score);
    figures.box = all.box;
    figures.mask = all.mask;
    evaluation_.class_mismatch = class_mismatch(all, names_.labelled(), options_.ignore);
    Names unlabelled;
    for (std::size_t i = 0; i < all.classes.size(); ++i) {
      figures.classes[i].box = all.classes[i].box;
      figures.classes[i].mask = all.classes[i].mask;
      if (all.classes[i].found > 0 && all.classes[i].labelled == 0) unlabelled.push_back(all.classes[i].name);
    }
    if (!unlabelled.empty()) remark("Found but never labelled, and so no part of AP: {}.", listed(unlabelled));

    // Of the steps below the job's lowest score, all but the last would say the same.
    const float lowest = accumulator.lowest_score().value_or(0);
    const std::array steps{0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99};
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (i + 1 == steps.size() || static_cast<float>(steps[i + 1]) > lowest)
        evaluation_.by_min_score.push_back(accumulator.figures(steps[i]));
    }
    if (job_.is_refined()) {
      remark(
          "The figures by min_score only leave out this step's instances. To see what the detector's min_score does, "
          "judge its step.");
    }
    if (lowest > 0.2F && lowest < 1) {
      remark(
          "The job holds no score below {:.2f}. Published APs count those down to 0.05; a run with that min_score "
          "shows them.",
          std::floor(100 * lowest) / 100);
    }
  }

  JudgedJob job_;
  labels::LabelSet labels_;
  EvaluationOptions options_;
  ClassNames names_;
  Survey survey_;
  std::vector<Pair> pairs_;
  Evaluation evaluation_;
};

}  // namespace
}  // namespace evaluation

Evaluation evaluate_job(const std::filesystem::path& job_folder, const std::filesystem::path& labels,
                        const EvaluationOptions& options) {
  using namespace evaluation;
  const bool is_fraction = options.min_score >= 0 && options.min_score <= 1;
  if (!is_fraction) throw Error("min_score must be from 0 to 1");
  Comparison comparison(job_folder, labels, options);
  if (options.folder.empty() && faccessat(AT_FDCWD, job_folder.c_str(), W_OK, AT_EACCESS) != 0) {
    throw Error(job_folder.string() + ": the evaluation cannot be written into this folder; name another with --out");
  }
  Evaluation& found = comparison.judge();
  const std::vector<SideBySide> pictures = comparison.draw_worst();

  const std::filesystem::path& place = options.folder.empty() ? job_folder : options.folder;
  std::vector kept = comparison.label_set().files;
  for (const std::string& name : comparison.job().status().files) kept.push_back(job_folder / name);
  OutputFolder folder(place, kept);
  const auto page = folder.open(page_name);
  folder.write(evaluation_file_name, evaluation_json(found));
  page->commit(evaluation_page(found, pictures));
  found.page_file = place / page_name;
  found.json_file = place / evaluation_file_name;
  return found;
}

std::string precision_text(std::optional<double> average_precision) {
  return average_precision ? fmt::format("{:.3f}", *average_precision) : "–";
}

}  // namespace velours
