#include "evaluation/ledger.hpp"

#include <numeric>

namespace velours::evaluation {
namespace {

using AveragePrecision = Evaluation::AveragePrecision;

std::optional<double> ratio(auto part, auto whole) {
  return whole > 0 ? std::optional(static_cast<double>(part) / static_cast<double>(whole)) : std::nullopt;
}

/// The mean, over 101 recalls, of the best precision at that recall or a higher one.
double area_under_curve(std::span<const Outcome> outcomes, std::size_t level, std::size_t labelled) {
  std::vector<double> precisions;  // at each hit
  for (std::size_t counted = 0; const Outcome& outcome : outcomes) {
    if (!outcome.ignored[level]) ++counted;
    if (outcome.hit[level])
      precisions.push_back(static_cast<double>(precisions.size() + 1) / static_cast<double>(counted));
  }
  std::partial_sum(precisions.rbegin(), precisions.rend(), precisions.rbegin(), std::ranges::max);
  constexpr int steps = 100;
  double sum = 0;
  std::size_t hit = 0;
  for (int step = 0; step <= steps; ++step) {
    while (hit < precisions.size() &&
           static_cast<double>(hit + 1) / static_cast<double>(labelled) < step * (1.0 / steps))
      ++hit;
    if (hit < precisions.size()) sum += precisions[hit];
  }
  return sum / (steps + 1);
}

AveragePrecision average_precision(std::span<const Outcome> outcomes, std::size_t labelled) {
  if (labelled == 0) return {};
  std::array<double, iou_count> areas{};
  for (std::size_t level = 0; level < iou_count; ++level) areas[level] = area_under_curve(outcomes, level, labelled);
  return {std::accumulate(areas.begin(), areas.end(), 0.0) / iou_count, areas[0], areas[iou_count / 2]};
}

AveragePrecision mean_of(const std::vector<Evaluation::Class>& classes, AveragePrecision Evaluation::Class::* kind) {
  const auto count = std::ranges::count_if(classes, [](const auto& one) { return one.labelled > 0; });
  const auto mean = [&](std::optional<double> AveragePrecision::* figure) {
    double sum = 0;
    for (const Evaluation::Class& one : classes) sum += (one.*kind.*figure).value_or(0);
    return ratio(sum, count);
  };
  return {mean(&AveragePrecision::mean), mean(&AveragePrecision::at_50), mean(&AveragePrecision::at_75)};
}

/// The pixels of each instance that none before it covers.
std::vector<Mask> own_pixels(const Instances& instances, const auto& rank_of) {
  std::vector<NmsCandidate> candidates;
  candidates.reserve(instances.items.size());
  for (const Instance& instance : instances.items) candidates.push_back({instance.mask, rank_of(instance)});
  std::vector<Mask> owned(candidates.size(), Mask(instances.photo_size));
  for (auto& [index, mask] : priority_nms(candidates, 1, 1)) owned[index] = std::move(mask);
  return owned;
}

/// A photo's pixels by class.
struct Painting {
  Size size;
  std::map<std::size_t, std::vector<Run>> runs = {};

  void add(std::size_t class_index, const Mask& mask) {
    std::ranges::copy(mask.runs(), std::back_inserter(runs[class_index]));
  }

  [[nodiscard]] double difference_from(const Painting& other) const {
    std::vector<Run> covered;
    for (const Painting* painting : {this, &other}) {
      for (const auto& [index, own] : painting->runs) covered.insert(covered.end(), own.begin(), own.end());
    }
    std::int64_t wrong = Mask::from_runs(size, std::move(covered)).area();
    for (const auto& [index, own] : runs) {
      if (other.runs.contains(index))
        wrong -= overlap_area(Mask::from_runs(size, own), Mask::from_runs(size, other.runs.at(index)));
    }
    return ratio(wrong, size.area()).value_or(0);
  }
};

}  // namespace

Ledger::Ledger(Names classes, EvaluationOptions options, Extent matched_by)
    : options_(std::move(options)), matched_by_(matched_by) {
  if (!options_.rest.empty()) classes.push_back(options_.rest);
  for (const std::string& name : classes) account_of(name);
}

std::size_t Ledger::account_of(const std::string& name) {
  const auto [known, is_new] = indices_.try_emplace(name, accounts_.size());
  if (is_new) accounts_.push_back({name});
  return known->second;
}

Evaluation::WorstPhoto Ledger::add(Instances found, const Instances& labelled, std::size_t place) {
  if (frame_pixels_ == 0) frame_pixels_ = static_cast<double>(labelled.photo_size.area());
  pixels_ += frame_pixels_;
  const double pixel_weight = frame_pixels_ / static_cast<double>(labelled.photo_size.area());
  const auto weighted_area = [&](const Mask& mask) { return pixel_weight * static_cast<double>(mask.area()); };
  Evaluation::WorstPhoto mistakes;
  Painting truth{labelled.photo_size};
  // Where labels overlap, the smaller object lies on top.
  const std::vector<Mask> true_pixels =
      own_pixels(labelled, [](const Instance& one) { return static_cast<int>(one.mask.area()); });
  for (std::size_t i = 0; i < labelled.items.size(); ++i) {
    const std::size_t index = account_of(labelled.items[i].class_name);
    accounts_[index].true_area += weighted_area(true_pixels[i]);
    truth.add(index, true_pixels[i]);
    if (labelled.items[i].crowd) continue;
    ++accounts_[index].labelled;
    ++mistakes.missed;
  }

  std::ranges::stable_sort(found.items, std::greater(), &Instance::score);
  const Overlaps boxes(found.items, labelled.items, Extent::box);
  const Overlaps masks(found.items, labelled.items, Extent::mask);
  const std::vector<Outcome> by_box = boxes.outcomes();
  const std::vector<Outcome> by_mask = masks.outcomes();
  const std::vector<Overlaps::Match> matches = (matched_by_ == Extent::box ? boxes : masks).matches();
  const std::vector<Mask> found_pixels = own_pixels(found, [](const Instance&) { return 0; });
  Painting measured{labelled.photo_size};
  for (std::size_t i = 0; i < found.items.size(); ++i) {
    const auto& [object, in_crowd] = matches[i];
    const std::size_t index = account_of(found.items[i].class_name);
    const auto labelled_class = object ? std::optional(account_of(labelled.items[*object].class_name)) : std::nullopt;
    accounts_[index].entries.push_back(
        {found.items[i].score, place, by_box[i], by_mask[i], labelled_class, in_crowd, weighted_area(found_pixels[i])});

    if (found.items[i].score < static_cast<float>(options_.min_score)) continue;
    measured.add(index, found_pixels[i]);
    if (object) --mistakes.missed;
    if (object && labelled_class != index) ++mistakes.misnamed;
    if (!object && !in_crowd) ++mistakes.false_alarms;
  }
  mistakes.wrong_pixels = measured.difference_from(truth);
  return mistakes;
}

Evaluation::Figures Ledger::figures(double min_score) {
  Evaluation::Figures figures{min_score};
  std::vector<double> areas(accounts_.size());
  std::vector<std::size_t> seen(accounts_.size());
  constexpr std::size_t nothing = SIZE_MAX;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> cells;
  for (std::size_t index = 0; index < accounts_.size(); ++index) {
    auto& [name, labelled, true_area, entries] = accounts_[index];
    std::ranges::stable_sort(entries, {}, [](const Entry& entry) { return std::pair(-entry.score, entry.place); });
    Evaluation::Class& own = figures.classes.emplace_back(Evaluation::Class{name, labelled});
    std::vector<Outcome> by_box;
    std::vector<Outcome> by_mask;
    for (const Entry& entry : entries) {
      if (entry.score < static_cast<float>(min_score)) break;
      by_box.push_back(entry.box);
      by_mask.push_back(entry.mask);
      areas[index] += entry.area;
      if (entry.in_crowd) continue;
      ++own.found;
      ++cells[{entry.labelled_class.value_or(nothing), index}];
      if (entry.labelled_class) ++seen[*entry.labelled_class];
      if (entry.labelled_class == index) ++own.right;
    }
    own.box = average_precision(by_box, labelled);
    own.mask = average_precision(by_mask, labelled);
  }

  Evaluation::Class all;
  for (std::size_t index = 0; const Evaluation::Class& own : figures.classes) {
    if (own.labelled > seen[index]) cells[{index, nothing}] = own.labelled - seen[index];
    all = {"", all.labelled + own.labelled, all.found + own.found, all.right + own.right};
    ++index;
  }
  const auto name_of = [&](std::size_t index) { return index == nothing ? "" : accounts_[index].name; };
  for (const auto& [cell, count] : cells)
    figures.confusion.push_back({name_of(cell.first), name_of(cell.second), count});
  figures.precision = ratio(all.right, all.found);
  figures.recall = ratio(all.right, all.labelled);
  figures.box = mean_of(figures.classes, &Evaluation::Class::box);
  figures.mask = mean_of(figures.classes, &Evaluation::Class::mask);
  add_shares(figures, std::move(areas));
  return figures;
}

void Ledger::add_shares(Evaluation::Figures& figures, std::vector<double> measured) const {
  const auto set = [&](std::vector<double> areas, std::optional<double> Evaluation::Class::* share) {
    const auto sum = [&] { return std::accumulate(areas.begin(), areas.end(), 0.0); };
    if (!options_.rest.empty()) areas[indices_.at(options_.rest)] += pixels_ - sum();
    const auto is_ignored = [&](std::size_t index) { return contains(options_.ignore, accounts_[index].name); };
    for (std::size_t index = 0; index < areas.size(); ++index) areas[index] = is_ignored(index) ? 0 : areas[index];
    const double total = sum();
    for (std::size_t index = 0; index < areas.size(); ++index) {
      if (!is_ignored(index)) figures.classes[index].*share = ratio(areas[index], total);
    }
  };
  std::vector<double> true_areas;
  true_areas.reserve(accounts_.size());
  for (const Account& account : accounts_) true_areas.push_back(account.true_area);
  set(std::move(true_areas), &Evaluation::Class::true_share);
  set(std::move(measured), &Evaluation::Class::measured_share);
}

std::optional<float> Ledger::lowest_score() const {
  std::optional<float> lowest;
  for (const Account& account : accounts_) {
    for (const Entry& entry : account.entries) lowest = std::min(lowest.value_or(1), entry.score);
  }
  return lowest;
}

}  // namespace velours::evaluation
