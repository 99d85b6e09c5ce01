#include "jobs/evaluation/accumulator.hpp"

#include <numeric>

#include "quality/statistics/accuracy.hpp"

namespace velours::evaluation {
namespace {

using AveragePrecision = Evaluation::AveragePrecision;

std::optional<double> ratio(auto part, auto whole) {
  return whole > 0 ? std::optional(static_cast<double>(part) / static_cast<double>(whole)) : std::nullopt;
}

/// The mean, over 101 recalls, of the best precision at that recall or a higher one.
double area_under_curve(std::span<const MatchResult> results, std::size_t level, std::size_t labelled) {
  std::vector<double> precisions;  // at each hit
  for (std::size_t counted = 0; const MatchResult& result : results) {
    if (!result.ignored[level]) ++counted;
    if (result.hit[level])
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

AveragePrecision average_precision(std::span<const MatchResult> results, std::size_t labelled) {
  if (labelled == 0) return {};
  std::array<double, iou_count> areas{};
  for (std::size_t level = 0; level < iou_count; ++level) areas[level] = area_under_curve(results, level, labelled);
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

Accumulator::Accumulator(const Names& classes) : labelled_class_count_(classes.size()) {
  for (const std::string& name : classes) account_of(name);
}

std::size_t Accumulator::account_of(const std::string& name) {
  const auto [known, is_new] = indices_.try_emplace(name, accounts_.size());
  if (is_new) accounts_.push_back({name});
  return known->second;
}

ByExtent<Evaluation::WorstPhoto> Accumulator::add(Instances found, const Instances& labelled, double min_score) {
  if (frame_pixels_ == 0) frame_pixels_ = static_cast<double>(labelled.photo_size.area());
  pixels_ += frame_pixels_;
  const double pixel_weight = frame_pixels_ / static_cast<double>(labelled.photo_size.area());
  const auto weighted_area = [&](const Mask& mask) { return pixel_weight * static_cast<double>(mask.area()); };
  std::size_t objects = 0;
  Painting truth{labelled.photo_size};
  const std::vector<Mask> true_pixels = own_pixels(labelled, /*smaller_on_top=*/true);
  for (std::size_t i = 0; i < labelled.items.size(); ++i) {
    const std::size_t index = account_of(labelled.items[i].class_name);
    accounts_[index].true_area += weighted_area(true_pixels[i]);
    truth.add(index, true_pixels[i]);
    if (labelled.items[i].crowd) continue;
    ++accounts_[index].labelled;
    ++objects;
  }

  std::ranges::stable_sort(found.items, std::greater(), &Instance::score);
  const ByExtent<Overlaps> overlaps{{found.items, labelled.items, Extent::box},
                                    {found.items, labelled.items, Extent::mask}};
  const std::vector<MatchResult> by_box = overlaps.box.results();
  const std::vector<MatchResult> by_mask = overlaps.mask.results();
  const ByExtent<std::vector<Overlaps::Match>> matches{overlaps.box.matches(), overlaps.mask.matches()};
  const std::vector<Mask> found_pixels = own_pixels(found, /*smaller_on_top=*/false);
  ByExtent<Evaluation::WorstPhoto> mistakes;
  mistakes.box.missed = mistakes.mask.missed = objects;
  Painting measured{labelled.photo_size};
  for (std::size_t i = 0; i < found.items.size(); ++i) {
    const std::size_t index = account_of(found.items[i].class_name);
    const bool counts = found.items[i].score >= static_cast<float>(min_score);
    if (counts) measured.add(index, found_pixels[i]);
    ByExtent<Place> place;
    for (const Extent extent : {Extent::box, Extent::mask}) {
      const auto& [object, in_crowd] = matches[extent][i];
      place[extent].in_crowd = in_crowd;
      if (object) place[extent].labelled_class = account_of(labelled.items[*object].class_name);
      if (!counts) continue;
      if (object) --mistakes[extent].missed;
      if (object && place[extent].labelled_class != index) ++mistakes[extent].misnamed;
      if (!object && !in_crowd) ++mistakes[extent].false_alarms;
    }
    accounts_[index].entries.push_back(
        {found.items[i].score, by_box[i], by_mask[i], place, weighted_area(found_pixels[i])});
  }
  mistakes.box.wrong_pixels = mistakes.mask.wrong_pixels = measured.difference_from(truth);
  return mistakes;
}

void Accumulator::settle(Extent matched_by, Names ignored, const std::string& rest) {
  matched_by_ = matched_by;
  ignored_ = std::move(ignored);
  for (Account& account : accounts_) std::ranges::stable_sort(account.entries, std::greater(), &Entry::score);
  if (rest.empty()) return;
  // It is listed with the labels' classes, before those that only the job has.
  const auto index = static_cast<std::ptrdiff_t>(account_of(rest));
  const std::ptrdiff_t place = std::min(index, static_cast<std::ptrdiff_t>(labelled_class_count_));
  std::rotate(accounts_.begin() + place, accounts_.begin() + index, accounts_.begin() + index + 1);
  rest_ = place;
}

Evaluation::Figures Accumulator::figures(double min_score) const {
  Evaluation::Figures figures{min_score};
  std::vector<double> areas(accounts_.size());
  std::vector<std::size_t> seen(accounts_.size());
  constexpr std::size_t nothing = SIZE_MAX;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> cells;
  for (std::size_t index = 0; index < accounts_.size(); ++index) {
    const auto& [name, labelled, true_area, entries] = accounts_[index];
    Evaluation::Class& own = figures.classes.emplace_back(Evaluation::Class{name, labelled});
    std::vector<MatchResult> by_box;
    std::vector<MatchResult> by_mask;
    for (const Entry& entry : entries) {
      if (entry.score < static_cast<float>(min_score)) break;
      by_box.push_back(entry.box);
      by_mask.push_back(entry.mask);
      areas[index] += entry.area;
      const auto& [labelled_class, in_crowd] = entry.place[matched_by_];
      if (in_crowd) continue;
      ++own.found;
      ++cells[{labelled_class.value_or(nothing), index}];
      if (labelled_class) ++seen[*labelled_class];
      if (labelled_class == index) ++own.right;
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

void Accumulator::add_shares(Evaluation::Figures& figures, std::vector<double> measured) const {
  const auto set = [&](std::vector<double> areas, std::optional<double> Evaluation::Class::* share) {
    const auto sum = [&] { return std::accumulate(areas.begin(), areas.end(), 0.0); };
    if (rest_) areas[*rest_] += pixels_ - sum();
    const auto is_ignored = [&](std::size_t index) { return contains(ignored_, accounts_[index].name); };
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

std::optional<float> Accumulator::lowest_score() const {
  std::optional<float> lowest;
  for (const Account& account : accounts_) {
    for (const Entry& entry : account.entries) lowest = std::min(lowest.value_or(1), entry.score);
  }
  return lowest;
}

}  // namespace velours::evaluation
