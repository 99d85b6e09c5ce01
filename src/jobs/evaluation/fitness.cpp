// Each answer comes from judging made-up lots: the labelled material in other proportions, as the model would see it.
#include "jobs/evaluation/fitness.hpp"

#include <fmt/format.h>

#include "quality/statistics/error_rates.hpp"
#include "quality/statistics/pool.hpp"

namespace velours::evaluation {
namespace {

/// In proportion only. Empty unless the lot has some of each class.
std::vector<double> grammages_in(const Composition& lot) {
  std::vector<double> grammages;
  for (const Share& share : lot.classes) {
    if (share.area_share.value_or(0) <= 0) return {};
    grammages.push_back(share.estimated_mass_share.value_or(0) / share.area_share.value_or(1));
  }
  return grammages;
}

/// A lot of one photo that stands for so many that its own chance plays no part.
class MadeUpLots {
 public:
  MadeUpLots(const Accuracy& accuracy, const Composition& lot, const Limit& limit)
      : basis_(limit.by_count ? Basis::count : Basis::area), labelled_photos_(static_cast<double>(accuracy.photos())) {
    series_.rules.classes = names_of(lot.classes);
    series_.rules.rest = lot.rest;
    if (limit.by_mass) series_.rules.grammage = grammages_in(lot);
    if (!series_.rules.grammage.empty()) basis_ = Basis::mass;
    series_.feeds.push_back({.name = {}, .folder = {}, .size = {side, side}});
    series_.error_rates = std::make_shared<ErrorRates>(accuracy, series_.rules);
    classes_ = classes_of(series_.rules, lot.share(limit.name));
  }

  [[nodiscard]] Basis basis() const { return basis_; }

  /// The interval that a lot with this true share would get.
  [[nodiscard]] Interval interval_at(double share) const {
    const Sample photo{.name = {}, .amounts = seen_at(share)};
    const Sample empty_belt{.name = {}, .advance = basis_ == Basis::count ? frames - 1 : 0};
    const Samples photos{&photo, &empty_belt};
    const Shown shown(series_, photos, basis_);
    if (shown.whole <= 0) return {};
    const auto sampled = [&](Classes classes) {
      return Estimate{sum_over(classes, shown.amounts) / shown.whole, 1e9, 1e9};
    };
    return TrueShares(series_, photos, basis_, sampled).estimate(classes_).interval();
  }

 private:
  static constexpr int side = 10'000;
  /// By count, the photo stands for so many, so that its objects can be whole numbers.
  static constexpr float frames = 10'000;

  [[nodiscard]] std::vector<Amount> seen_at(double share) const {
    const std::span<const double> labelled = series_.error_rates->labelled(basis_);
    const auto is_own = [&](std::size_t index) { return std::ranges::binary_search(classes_, index); };
    double own = 0;
    double others = 0;
    for (std::size_t index = 0; index < labelled.size(); ++index)
      (is_own(index) ? own : others) += labelled[index] * (basis_ == Basis::mass ? series_.rules.grammage[index] : 1);
    std::vector<double> truth(labelled.size());
    for (std::size_t index = 0; index < labelled.size(); ++index) {
      if (labelled[index] > 0)
        truth[index] = labelled[index] * (own + others) * (is_own(index) ? share / own : (1 - share) / others);
    }
    const std::vector<double> seen = series_.error_rates->found_among(truth, basis_);
    std::vector<Amount> amounts;
    for (std::uint32_t index = 0; index < seen.size(); ++index) {
      const auto objects = static_cast<std::uint32_t>(std::lround(seen[index] / labelled_photos_ * frames));
      const std::int64_t area = std::llround(seen[index] / labelled_photos_ * side * side);
      // Objects of no size leave it to the labels to tell theirs.
      amounts.push_back({index, objects, area, 0, objects, area});
    }
    return amounts;
  }

  Basis basis_;
  double labelled_photos_;
  Series series_;
  std::vector<std::size_t> classes_;
};

/// The share nearest to `near` that `holds` for, on the way from `far`. None if `far` does not.
std::optional<double> nearest_share(double far, double near, const std::function<bool(double)>& holds) {
  if (!holds(far)) return std::nullopt;
  constexpr int halvings = 14;
  for (int i = 0; i < halvings; ++i) {
    const double middle = (far + near) / 2;
    (holds(middle) ? far : near) = middle;
  }
  return far;
}

/// A limit with two bounds is answered for the upper one.
Evaluation::Fitness fitness_for(const MadeUpLots& lots, const Limit& limit) {
  const bool is_upper = limit.max.has_value();
  const double bound = limit.max.value_or(limit.min.value_or(0));
  const double best = is_upper ? 0 : 1;
  const auto passes = [&](double share) {
    return is_upper ? lots.interval_at(share).high <= bound : lots.interval_at(share).low >= bound;
  };
  const auto fails = [&](double share) {
    return is_upper ? lots.interval_at(share).low > bound : lots.interval_at(share).high < bound;
  };
  Evaluation::Fitness fitness{limit, nearest_share(best, bound, passes), nearest_share(1 - best, bound, fails),
                              passes((best + bound) / 2)};

  const auto clause = [&](std::optional<double> share, std::string_view verdict, bool is_up_to) {
    return share ? fmt::format("{} a lot with {} {}", verdict, is_up_to ? "at most" : "at least", percent(share))
                 : fmt::format("{} no lot", verdict);
  };
  fitness.answer = fmt::format("It would {}, and {}.", clause(fitness.passes, "pass", is_upper),
                               clause(fitness.fails, "fail", !is_upper));
  if (lots.basis() != limit.basis())
    fitness.answer += " That is by area, as the job lacks some of the classes to weigh.";
  return fitness;
}

}  // namespace

std::vector<Evaluation::Fitness> fitness_for_limits(const Accuracy& accuracy, const Composition& lot) {
  std::vector<Evaluation::Fitness> answers;
  answers.reserve(lot.limits.size());
  for (const Limit& limit : lot.limits) answers.push_back(fitness_for(MadeUpLots(accuracy, lot, limit), limit));
  return answers;
}

}  // namespace velours::evaluation
