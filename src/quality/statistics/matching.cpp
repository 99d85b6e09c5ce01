#include "quality/statistics/matching.hpp"

#include <algorithm>
#include <map>

namespace velours::evaluation {
namespace {

constexpr double least_iou = 0.5;

/// To the bit as NumPy's linspace gives them, since an IoU can be exactly one of them.
double iou_at(std::size_t index) {
  constexpr double greatest = 0.95;
  return index + 1 == iou_count ? greatest
                                : static_cast<double>(index) * ((greatest - least_iou) / (iou_count - 1)) + least_iou;
}

double area_of(Box box) { return (double{box.x1} - box.x0) * (double{box.y1} - box.y0); }

double shared_area(Box a, Box b) {
  const Box common{std::max(a.x0, b.x0), std::max(a.y0, b.y0), std::min(a.x1, b.x1), std::min(a.y1, b.y1)};
  return common.x1 > common.x0 && common.y1 > common.y0 ? area_of(common) : 0;
}

double iou_of(const Instance& found, const Instance& labelled, Extent extent) {
  const bool by_box = extent == Extent::box;
  const auto area = [&](const Instance& one) {
    return by_box ? area_of(one.box) : static_cast<double>(one.mask.area());
  };
  const double shared =
      by_box ? shared_area(found.box, labelled.box) : static_cast<double>(overlap_area(found.mask, labelled.mask));
  return shared == 0 ? 0 : shared / (labelled.crowd ? area(found) : area(found) + area(labelled) - shared);
}

}  // namespace

Overlaps::Overlaps(std::span<const Instance> found, std::span<const Instance> labelled, Extent extent)
    : found_(found), labelled_(labelled), overlaps_(found.size()) {
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (std::size_t j = 0; j < labelled.size(); ++j) {
      if (const double iou = iou_of(found[i], labelled[j], extent); iou >= least_iou) overlaps_[i].push_back({j, iou});
    }
  }
}

std::vector<MatchResult> Overlaps::results() const {
  std::vector<MatchResult> results(found_.size());
  std::vector<std::bitset<iou_count>> taken(labelled_.size());
  std::map<std::string_view, std::size_t> ranks;
  for (std::size_t i = 0; i < found_.size(); ++i) {
    MatchResult& result = results[i];
    if (++ranks[found_[i].class_name] > most_per_class) {
      result.ignored.set();
      continue;
    }
    for (std::size_t level = 0; level < iou_count; ++level) {
      const Overlap* best = nullptr;
      bool in_crowd = false;
      for (const Overlap& overlap : overlaps_[i]) {
        const Instance& object = labelled_[overlap.labelled];
        if (object.class_name != found_[i].class_name || overlap.iou < iou_at(level)) continue;
        in_crowd |= object.crowd;
        if (object.crowd || taken[overlap.labelled][level]) continue;
        if (best == nullptr || overlap.iou >= best->iou) best = &overlap;
      }
      if (best != nullptr) taken[best->labelled][level] = result.hit[level] = true;
      result.ignored[level] = best == nullptr && in_crowd;
    }
  }
  return results;
}

std::vector<Overlaps::Match> Overlaps::matches() const {
  std::vector<Match> matches(found_.size());
  std::vector<bool> taken(labelled_.size());
  for (std::size_t i = 0; i < found_.size(); ++i) {
    std::pair<bool, double> best;
    bool in_crowd = false;
    for (const auto [index, iou] : overlaps_[i]) {
      const std::pair fit(labelled_[index].class_name == found_[i].class_name, iou);
      in_crowd |= labelled_[index].crowd && fit.first;
      if (labelled_[index].crowd || taken[index] || fit < best) continue;
      best = fit;
      matches[i].labelled = index;
    }
    if (in_crowd && !best.first) matches[i] = {std::nullopt, true};
    if (const auto index = matches[i].labelled) taken[*index] = true;
  }
  return matches;
}

}  // namespace velours::evaluation
