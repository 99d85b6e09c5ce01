#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <set>

#include "base/about.hpp"
#include "base/frame.hpp"
#include "base/text.hpp"
#include "jobs/evaluation/accumulator.hpp"
#include "jobs/evaluation/files.hpp"
#include "jobs/evaluation/judged_job.hpp"
#include "types/coco_file.hpp"
#include "velours/composition.hpp"

namespace velours {
namespace evaluation {
namespace {

constexpr const char* page_name = "evaluation.html";
constexpr const char* json_name = "evaluation.json";
constexpr std::size_t most_worst_photos = 8;

bool are_boxes(const Instances& instances) {
  return std::ranges::all_of(instances.items,
                             [](const Instance& one) { return one.mask.area() == one.mask.bounds().size().area(); });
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
  const CocoFile::Entry* labels = nullptr;
  Evaluation::WorstPhoto mistakes = {};

  [[nodiscard]] auto badness() const {
    return std::pair(mistakes.missed + mistakes.false_alarms + mistakes.misnamed, mistakes.wrong_pixels);
  }
};

class Comparison {
 public:
  Comparison(const std::filesystem::path& job_folder, const std::filesystem::path& labels_file,
             EvaluationOptions options)
      : job_(job_folder, options.step),
        labels_(read_label_file(labels_file)),
        labels_name_(labels_file.filename()),
        options_(std::move(options)) {
    evaluation_.step = job_.step();
    for (const std::string& name : labels_.classes()) spellings_.try_emplace(lower_case(name), name);
    pair_up();
  }

  [[nodiscard]] const JudgedJob& job() const { return job_; }

  Evaluation& judge() {
    Accumulator accumulator(labels_.classes());
    std::vector<ByExtent<Evaluation::WorstPhoto>> mistakes;
    for (const Pair& pair : pairs_) {
      Instances found = found_in(pair);
      survey_.add(found, pair.labels->instances);
      mistakes.push_back(accumulator.add(std::move(found), pair.labels->instances, options_.min_score));
    }
    const Extent extent = choose_extent();
    settle_options();
    accumulator.settle(extent, options_.ignore, options_.rest);
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      pairs_[i].mistakes = mistakes[i][extent];
      pairs_[i].mistakes.name = pairs_[i].photo.name;
    }
    add_figures(accumulator);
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
      Instances found = found_in(pair);
      std::erase_if(found.items,
                    [&](const Instance& one) { return one.score < static_cast<float>(options_.min_score); });
      pictures.push_back(
          {pair.mistakes, report::draw_picture(photo, pair.labels->instances), report::draw_picture(photo, found)});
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

  /// Null if the labels do not list it.
  [[nodiscard]] const CocoFile::Entry* labels_of(const PhotoFile& photo) const {
    return about(photo.name, [&]() -> const CocoFile::Entry* {
      try {
        return &labels_.find({photo.name, photo.path});
      } catch (const CocoFile::Unlisted&) {
        return nullptr;
      }
    });
  }

  void pair_up() {
    const std::vector<PhotoFile> done = job_.done_photos();
    std::map<const CocoFile::Entry*, std::string> owners;
    for (const PhotoFile& photo : done) {
      const CocoFile::Entry* entry = labels_of(photo);
      if (entry == nullptr) continue;
      if (const auto [owner, is_first] = owners.emplace(entry, photo.name); !is_first) {
        throw Error(fmt::format("{} in {} could be both {} and {}; give it its folder there", in_quotes(entry->path),
                                labels_name_, owner->second, photo.name));
      }
      pairs_.push_back({photo, entry});
    }
    if (pairs_.empty())
      throw Error(fmt::format("{} lists none of the job's photos, such as {}", labels_name_, done.front().name));
    // pycocotools breaks ties between scores by the images' ids.
    std::ranges::sort(pairs_, {},
                      [](const Pair& pair) { return std::pair(parse_number(pair.labels->id), pair.labels->id); });

    Lot& lot = evaluation_.lot;
    lot.done = pairs_.size();
    std::set<std::string> labelled;
    for (const PhotoFile& photo : job_.failed_photos()) {
      if (labels_of(photo) != nullptr) labelled.insert(photo.name);
    }
    std::ranges::copy_if(job_.status().lot.failed, std::back_inserter(lot.failed),
                         [&](const FailedPhoto& photo) { return labelled.contains(photo.name); });
    if (!lot.failed.empty()) remark("Left out, as they failed in the job: {}.", listed(names_of(lot.failed)));
    if (done.size() > lot.done)
      remark("Left out, as {} does not list them: {} of the job's photos.", labels_name_, done.size() - lot.done);
    if (labels_.photo_count() > lot.done + lot.failed.size()) {
      remark("Left out, as the job has not done them: {} of the labelled photos.",
             labels_.photo_count() - lot.done - lot.failed.size());
    }
  }

  /// As the labels spell it, or else as it was first met.
  const std::string& spelt(const std::string& name) {
    return contains(labels_.classes(), name) ? name : spellings_.try_emplace(lower_case(name), name).first->second;
  }

  Instances found_in(const Pair& pair) {
    return about(pair.photo.name, [&] {
      Instances found = job_.instances(pair.photo);
      expect_labelled_size(found.photo_size, pair.labels->instances.photo_size);
      for (Instance& instance : found.items) instance.class_name = std::string(spelt(instance.class_name));
      return found;
    });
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
    std::vector<const Composition*> compositions;
    for (const auto& [source, value] : job_.status().summaries.values) {
      if (value.type() == Composition::type_name) compositions.push_back(&value.get<Composition>());
    }
    if (compositions.size() != 1) return;
    std::set<std::string> counted_classes;
    for (const Share& share : compositions.front()->classes) counted_classes.insert(lower_case(share.name));
    // An earlier step's class may be absent because it was renamed.
    if (job_.is_last()) {
      std::ranges::copy_if(survey_.found_classes, std::back_inserter(options_.ignore),
                           [&](const std::string& name) { return !counted_classes.contains(lower_case(name)); });
    }
    options_.rest = compositions.front()->rest;
  }

  void settle_options() {
    if (options_.ignore.empty() && options_.rest.empty()) follow_composition();
    Names known;
    for (const auto& [lower, name] : spellings_) known.push_back(name);
    for (std::string& name : options_.ignore) {
      if (!spellings_.contains(lower_case(name))) throw Error("cannot ignore an " + unknown("class", name, known));
      name = std::string(spelt(name));
    }
    if (!options_.rest.empty()) {
      options_.rest = std::string(spelt(options_.rest));
      remark("In the shares, all of a photo that no object covers is {}.", options_.rest);
    }
    if (!options_.ignore.empty()) remark("The shares ignore {}.", listed(options_.ignore));
  }

  void add_figures(const Accumulator& accumulator) {
    const Evaluation::Figures all = accumulator.figures(0);
    Evaluation::Figures& figures = evaluation_.figures = accumulator.figures(options_.min_score);
    figures.box = all.box;
    figures.mask = all.mask;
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
  CocoFile labels_;
  std::string labels_name_;
  EvaluationOptions options_;
  std::map<std::string, std::string> spellings_;  // by the name in lower case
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
  std::vector kept{labels};
  for (const std::string& name : comparison.job().status().files) kept.push_back(job_folder / name);
  OutputFolder folder(place, kept);
  const auto page = folder.open(page_name);
  folder.write(json_name, evaluation_json(found));
  page->commit(evaluation_page(found, pictures));
  found.page_file = place / page_name;
  found.json_file = place / json_name;
  return found;
}

std::string precision_text(std::optional<double> average_precision) {
  return average_precision ? fmt::format("{:.3f}", *average_precision) : "–";
}

}  // namespace velours
