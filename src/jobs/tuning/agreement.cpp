#include "jobs/tuning/agreement.hpp"

#include <fmt/format.h>

#include <utility>

#include "velours/composition.hpp"
#include "velours/instances.hpp"

namespace velours::tuning {
namespace {

constexpr double least_iou_of_match = 0.5;

struct Match {
  const Instance* candidate = nullptr;
  double iou = 0;
};

/// By the reference's ids.
std::map<int, Match> match(const Instances& reference, const Instances& candidate) {
  std::map<int, Match> matches;
  std::vector<bool> taken(candidate.items.size());
  for (const Instance& one : reference.items) {
    Match best{nullptr, least_iou_of_match};
    for (const Instance& other : candidate.items) {
      if (taken[&other - candidate.items.data()] || other.class_name != one.class_name) continue;
      const double overlap = one.mask.empty() && other.mask.empty() ? 1 : iou(one.mask, other.mask);
      if (overlap > best.iou) best = {&other, overlap};
    }
    if (best.candidate == nullptr) continue;
    taken[best.candidate - candidate.items.data()] = true;
    matches[one.id] = best;
  }
  return matches;
}

struct Mean {
  double sum = 0;
  double count = 0;

  void add(double value, double weight = 1) {
    sum += value;
    count += weight;
  }
};

double least_of(const std::map<Source, Mean>& means) {
  double least = 1;
  for (const auto& [source, mean] : means) least = mean.count > 0 ? std::min(least, mean.sum / mean.count) : least;
  return least;
}

std::ptrdiff_t likeliest(const Label& label) {
  return std::ranges::max_element(label.probabilities) - label.probabilities.begin();
}

/// One less the total variation distance.
double common_probability(const Label& a, const Label& b) {
  double apart = 0;
  for (std::size_t i = 0; i < a.probabilities.size(); ++i)
    apart += std::abs(a.probabilities[i] - b.probabilities.at(i));
  return 1 - apart / 2;
}

void compare_labels(const Labels& reference, const Labels& candidate, const std::map<int, Match>& matches, Mean& same,
                    Mean& common) {
  for (const Label& label : reference.items) {
    const auto found = matches.find(label.instance_id);
    if (found == matches.end()) continue;
    const auto other = std::ranges::find(candidate.items, found->second.candidate->id, &Label::instance_id);
    if (other == candidate.items.end()) continue;
    same.add(likeliest(label) == likeliest(*other) ? 1 : 0);
    common.add(common_probability(label, *other));
  }
}

using Shares = std::map<std::vector<std::string>, double>;

/// Those of the area, and those that limits are held against.
Shares shares_in_compositions(const Results& summaries) {
  Shares shares;
  for (const auto& [source, value] : summaries.values) {
    if (value.type() != Composition::type_name) continue;
    const auto& composition = value.get<Composition>();
    for (const auto* list : {&composition.classes, &composition.groups}) {
      for (const Share& share : *list) shares[{source.step, share.name}] = share.area_share.value_or(0);
    }
    for (const Limit& limit : composition.limits)
      shares[{source.step, limit.name, "limit"}] = limit.figure_of(composition.share(limit.name)).value_or(0);
  }
  return shares;
}

/// Each class's part of the area of a step's objects.
Shares shares_of_objects(const Outcome& outcome) {
  Shares areas;
  std::map<std::string, double> totals;
  for (const auto& [index, results] : outcome.photos) {
    for (const auto& [source, value] : results.values) {
      if (value.type() != Instances::type_name) continue;
      const auto& instances = value.get<Instances>();
      for (const Instance& one : instances.items) {
        const double area = static_cast<double>(one.mask.area()) / static_cast<double>(instances.photo_size.area());
        areas[{source.step, one.class_name}] += area;
        totals[source.step] += area;
      }
    }
  }
  for (auto& [key, area] : areas) area = area > 0 ? area / totals[key.front()] : 0;
  return areas;
}

double share_shift(const Outcome& reference, const Outcome& candidate) {
  const auto shares_in = [](const Outcome& outcome) {
    const Shares stated = shares_in_compositions(outcome.summaries);
    return stated.empty() ? shares_of_objects(outcome) : stated;
  };
  Shares shifts = shares_in(reference);
  for (const auto& [key, share] : shares_in(candidate)) shifts[key] -= share;
  double most = 0;
  for (const auto& [key, shift] : shifts) most = std::max(most, std::abs(shift));
  return most;
}

bool eases_a_limit(const Outcome& reference, const Outcome& candidate) {
  const auto newly_passes = [](Verdict before, Verdict after) { return after == Verdict::pass && before != after; };
  for (const auto& [source, value] : reference.summaries.values) {
    if (value.type() != Composition::type_name) continue;
    const auto& before = value.get<Composition>();
    const auto& after = candidate.summaries.values.at(source).get<Composition>();
    if (newly_passes(before.verdict, after.verdict)) return true;
    for (std::size_t i = 0; i < before.limits.size(); ++i) {
      const Limit& limit = before.limits[i];
      const double fall =
          limit.figure_of(before.share(limit.name)).value_or(0) - limit.figure_of(after.share(limit.name)).value_or(0);
      if (newly_passes(limit.verdict, after.limits.at(i).verdict) || (limit.max && fall > *limit.max / 10)) return true;
    }
  }
  return false;
}

}  // namespace

Agreement compare(const Outcome& reference, const Outcome& candidate, std::span<const StepPlan> steps) {
  std::map<Source, Mean> objects;
  std::map<Source, Mean> ious;
  std::map<Source, Mean> labels;
  std::map<Source, Mean> probabilities;
  for (const auto& [index, ours] : reference.photos) {
    const auto found = candidate.photos.find(index);
    if (found == candidate.photos.end()) return {0, 0, 0, 1, 1};
    const auto& theirs = found->second.values;
    std::map<std::string, std::map<int, Match>> matches;  // by step
    for (const auto& [source, value] : ours.values) {
      if (value.type() != Instances::type_name) continue;
      const auto& own = value.get<Instances>();
      const auto& other = theirs.at(source).get<Instances>();
      const auto& matched = matches[source.step] = match(own, other);
      objects[source].add(2 * static_cast<double>(matched.size()),
                          static_cast<double>(own.items.size() + other.items.size()));
      for (const auto& [id, one] : matched) ious[source].add(one.iou);
    }
    for (const auto& [source, value] : ours.values) {
      if (value.type() != Labels::type_name) continue;
      const std::string& origin = std::ranges::find(steps, source.step, &StepPlan::name)->traits.at(source.port).origin;
      compare_labels(value.get<Labels>(), theirs.at(source).get<Labels>(), matches[origin], labels[source],
                     probabilities[source]);
    }
  }
  return {least_of(objects),
          least_of(ious),
          least_of(labels),
          1 - least_of(probabilities),
          share_shift(reference, candidate),
          eases_a_limit(reference, candidate)};
}

std::size_t count_objects(const Outcome& outcome) {
  std::map<Source, std::size_t> counts;
  std::size_t most = 0;
  for (const auto& [index, results] : outcome.photos) {
    for (const auto& [source, value] : results.values) {
      if (value.type() == Instances::type_name)
        most = std::max(most, counts[source] += value.get<Instances>().items.size());
    }
  }
  return most;
}

std::vector<std::string> rarely_seen_limits(const Outcome& outcome, std::size_t least_objects) {
  std::vector<std::string> names;
  for (const auto& [source, value] : outcome.summaries.values) {
    if (value.type() != Composition::type_name) continue;
    const auto& composition = value.get<Composition>();
    for (const Limit& limit : composition.limits) {
      if (limit.max && std::cmp_less(composition.share(limit.name).sightings, least_objects))
        names.push_back(limit.name);
    }
  }
  return names;
}

}  // namespace velours::tuning

std::string velours::to_string(const Agreement& agreement) {
  std::string text =
      fmt::format("{:.1f}% of the objects, mask IoU {:.3f}, ", 100 * agreement.objects, agreement.mask_iou);
  if (agreement.probability_shift > 0) {
    text += fmt::format("{:.1f}% of the crops' classes, their probabilities within {:.2f} points on average, ",
                        100 * agreement.labels, 100 * agreement.probability_shift);
  }
  return text + fmt::format("shares within {:.2f} points{}", 100 * agreement.share_shift,
                            agreement.eases_a_limit ? ", and a limit is easier to pass" : "");
}
