#include "quality/statistics/error_rates.hpp"

#include <numbers>
#include <numeric>
#include <random>

#include "base/text.hpp"

namespace velours {
namespace {

constexpr std::size_t replicates = 1000;
/// Other photos have other objects and other light, so the odds of each mistake may differ there. This is the standard
/// deviation of their logarithm.
constexpr double drift = 0.25;

/// The same numbers on every machine, which the standard's distributions do not promise.
class Chance {
 public:
  double uniform() { return (static_cast<double>(engine_()) + 0.5) / 0x1p32; }
  double exponential() { return -std::log(uniform()); }
  double normal() {
    const double radius = std::sqrt(2 * exponential());
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  std::mt19937 engine_;  // NOLINT(bugprone-random-generator-seed): a lot's figures must not change from run to run
};

/// What each replicate draws besides its rates.
struct Luck {
  double extra_mistake;
  double sampling;  ///< From -1 to 1 in 95% of them.
};

const std::vector<Luck>& lucks() {
  static const std::vector<Luck> all = [] {
    Chance chance;
    std::vector<Luck> drawn(replicates);
    for (std::size_t i = 0; i < replicates; ++i)
      drawn[i] = {-std::log((static_cast<double>(i) + 0.5) / replicates), chance.normal() / 1.96};
    return drawn;
  }();
  return all;
}

/// False finds arise where the model finds no material. A full belt has no such place, and objects have no area.
bool is_exposed_by_frames(const TallyRules& rules, Basis basis) { return basis == Basis::count || !rules.rest.empty(); }

}  // namespace

struct ErrorRates::Sides {
  double rates[2][2] = {};  // from a side to a side; the own one is the first
  double false_finds[2] = {};

  /// One class on `side`, and all others on the other.
  static Sides of_one(const Flow& one, const Flow& all, int side) {
    Sides sides;
    sides.rates[side][side] = one.kept;
    sides.rates[side][1 - side] = one.from - one.kept;
    sides.rates[1 - side][side] = one.to - one.kept;
    sides.rates[1 - side][1 - side] = std::max(all.from - one.from - one.to + one.kept, 0.0);
    sides.false_finds[side] = one.invented;
    sides.false_finds[1 - side] = all.invented - one.invented;
    return sides;
  }

  /// The own side's true share, or 1 if the model's figures do not tell the sides apart.
  [[nodiscard]] double share(double own, double other) const {
    own -= false_finds[0];
    other -= false_finds[1];
    const double true_own = std::max(rates[1][1] * own - rates[1][0] * other, 0.0);
    const double true_other = std::max(rates[0][0] * other - rates[0][1] * own, 0.0);
    const bool tells = rates[0][0] * rates[1][1] > rates[0][1] * rates[1][0] && true_own + true_other > 0;
    return tells ? true_own / (true_own + true_other) : 1;
  }
};

ErrorRates::ErrorRates(const Accuracy& accuracy, const TallyRules& rules, double skipped, int audit_draws)
    : class_count_(rules.classes.size()),
      sightings_per_object_(accuracy.sightings_per_object),
      skipped_(skipped),
      audit_draws_(audit_draws),
      has_few_blocks_(accuracy.blocks.size() < 3),
      by_area_(table_of(accuracy, rules, Basis::area)),
      by_count_(table_of(accuracy, rules, Basis::count)) {}

// Rubin's Bayesian bootstrap over the blocks, widened as Student's t widens a normal interval.
ErrorRates::Table ErrorRates::table_of(const Accuracy& accuracy, const TallyRules& rules, Basis basis) const {
  std::map<std::string, std::size_t> indices;
  for (std::size_t index = 0; index < class_count_; ++index) indices[lower_case(rules.classes[index])] = index;
  if (basis == Basis::area && !rules.rest.empty()) indices[""] = index_of(rules.classes, rules.rest);
  const auto index_for = [&](const std::string& name) {
    return indices.try_emplace(lower_case(name), class_count_).first->second;
  };
  const std::size_t blocks = accuracy.blocks.size();
  std::map<Pair, std::vector<double>> amounts;  // in each block
  std::vector<double> exposures(blocks);
  for (std::size_t block = 0; block < blocks; ++block) {
    if (is_exposed_by_frames(rules, basis)) exposures[block] = static_cast<double>(accuracy.blocks[block].photos);
    for (const auto& [names, cell] : accuracy.blocks[block].cells) {
      const Pair pair{index_for(names.first), index_for(names.second)};
      amounts.try_emplace(pair, blocks).first->second[block] += basis == Basis::count ? cell.count : cell.area;
      if (!is_exposed_by_frames(rules, basis) && pair.second == class_count_) exposures[block] += cell.area;
    }
  }

  Table made;
  for (const auto& entry : amounts) made.pairs.push_back(entry.first);
  const auto count = static_cast<double>(std::max<std::size_t>(blocks, 2));
  const double widening = student_t(count - 1) / 1.96 * std::sqrt((count + 1) / (count - 1));
  Chance chance;
  std::vector weights(blocks, 1.0);
  const auto weighted = [&](const std::vector<double>& values) {
    return std::inner_product(values.begin(), values.end(), weights.begin(), 0.0);
  };
  while (made.rates.size() <= replicates) {
    std::vector<double> labelled(class_count_ + 1);
    std::vector<double>& rates = made.rates.emplace_back();
    for (const auto& [pair, values] : amounts) {
      const bool drifts = made.rates.size() > 1 && pair.first != pair.second;
      labelled[pair.first] += rates.emplace_back(weighted(values) * (drifts ? std::exp(drift * chance.normal()) : 1));
    }
    labelled.back() = weighted(exposures);
    if (made.labelled.empty()) made.labelled = labelled;
    for (std::size_t i = 0; i < rates.size(); ++i) {
      const double total = labelled[made.pairs[i].first];
      rates[i] = total > 0 ? rates[i] / total : 0;
      rates[i] = std::max(made.rates.front()[i] + widening * (rates[i] - made.rates.front()[i]), 0.0);
    }
    std::ranges::generate(weights, [&] { return chance.exponential(); });
  }
  return made;
}

double ErrorRates::uncounted(const Shown& shown) const {
  if (shown.basis == Basis::count) return shown.frames;
  double pixels = shown.pixels;
  if (is_exposed_by_frames(shown.series.rules, shown.basis)) return pixels;
  for (std::size_t index = 0; index < class_count_; ++index) pixels -= shown.amounts[index] / shown.density(index);
  return std::max(pixels, 0.0);
}

// By Gauss and Seidel's sweeps, in which no amount falls below 0.
std::vector<double> ErrorRates::corrected(const Shown& shown) const {
  const auto& [pairs, labelled, all_rates] = table(shown.basis);
  std::vector<double> recalls(class_count_);
  std::vector<std::vector<std::pair<std::size_t, double>>> sources(class_count_ + 1);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const auto [truth, found] = pairs[i];
    if (truth != found) sources[found].emplace_back(truth, all_rates.front()[i]);
    if (truth == found && truth < class_count_) recalls[truth] = all_rates.front()[i];
  }
  std::vector<double> amounts(class_count_ + 1, uncounted(shown));
  for (std::size_t index = 0; index < class_count_; ++index)
    amounts[index] = shown.amounts[index] / shown.density(index);
  const std::vector<double> by_model = amounts;
  const double most = shown.basis == Basis::count ? HUGE_VAL : shown.pixels;
  constexpr int sweeps = 100;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (std::size_t index = 0; index < class_count_; ++index) {
      if (recalls[index] == 0) continue;  // nothing tells, so the model's figure stays
      double own = by_model[index];
      for (const auto& [truth, rate] : sources[index]) own -= rate * amounts[truth];
      amounts[index] = std::clamp(own / recalls[index], 0.0, most);
    }
  }
  amounts.pop_back();
  for (std::size_t index = 0; index < class_count_; ++index) amounts[index] *= shown.density(index);
  return amounts;
}

std::map<std::size_t, double> ErrorRates::recalls() const {
  std::map<std::size_t, double> recalls;
  for (std::size_t i = 0; i < by_area_.pairs.size(); ++i) {
    const auto [truth, found] = by_area_.pairs[i];
    if (truth < class_count_ && is_labelled(truth)) recalls[truth] += truth == found ? by_area_.rates.front()[i] : 0;
  }
  return recalls;
}

std::vector<double> ErrorRates::mix_of(const Shown& shown, std::span<const double> corrected) const {
  const double frame = shown.basis == Basis::count ? 1 : shown.pixels / shown.frames;
  std::vector<double> mix(class_count_ + 1, uncounted(shown));
  for (std::size_t index = 0; index < class_count_; ++index)
    mix[index] = corrected[index] + 1e-7 * frame * (table(shown.basis).labelled[index] + 1e-3);
  return mix;
}

ErrorRates::Flows ErrorRates::flows(const Shown& shown, std::span<const double> corrected) const {
  const Table& own = table(shown.basis);
  const std::vector<double> mix = mix_of(shown, corrected);
  Flows all;
  for (const std::vector<double>& rates : own.rates) {
    std::vector<Flow>& flows = all.emplace_back(class_count_ + 1);
    for (std::size_t i = 0; i < rates.size(); ++i) {
      const auto [truth, found] = own.pairs[i];
      if (found == class_count_) continue;
      const double flow = rates[i] * shown.density(found) * mix[truth];
      if (truth == class_count_) {
        flows[found].invented += flow;
        flows.back().invented += flow;
        continue;
      }
      const double amount = flow / shown.density(truth);
      flows[truth].kept += truth == found ? amount : 0;
      flows[truth].from += amount;
      flows[found].to += amount;
      flows.back().from += amount;
    }
  }
  return all;
}

ErrorRates::Sides ErrorRates::sides_of(const Shown& shown, std::span<const double> mix, const std::vector<bool>& is_own,
                                       std::span<const double> rates) const {
  const Table& own = table(shown.basis);
  const auto side_of = [&](std::size_t index) { return is_own[index] ? 0 : 1; };
  Sides sides;
  for (std::size_t i = 0; i < own.pairs.size(); ++i) {
    const auto [truth, found] = own.pairs[i];
    if (found == class_count_) continue;
    const double flow = rates[i] * shown.density(found);
    if (truth == class_count_) {
      sides.false_finds[side_of(found)] += flow * mix.back();
    } else {
      sides.rates[side_of(truth)][side_of(found)] += flow * mix[truth] / shown.density(truth);
    }
  }
  return sides;
}

double ErrorRates::upper_end(const Shown& shown, std::span<const double> corrected, const Flows& flows, Classes classes,
                             Estimate sampled) const {
  if (has_few_blocks_) return 1;
  const Table& own = table(shown.basis);
  const double frame = shown.basis == Basis::count ? 1 : shown.pixels / shown.frames;
  const double whole = std::accumulate(corrected.begin(), corrected.end(), 0.0);
  std::vector<bool> is_own(class_count_);
  for (const std::size_t index : classes) is_own[index] = true;

  const std::vector<double> mix = mix_of(shown, corrected);
  std::array<double, 2> sums{};
  std::array<double, 2> labelled{};
  std::array<double, 2> unlabelled{};  // taken to be seen as they are
  std::array<double, 2> objects{};
  for (std::size_t index = 0; index < class_count_; ++index) {
    const int side = is_own[index] ? 0 : 1;
    sums[side] += mix[index];
    labelled[side] += own.labelled[index] * shown.density(index) * frame;
    unlabelled[side] += own.labelled[index] == 0 ? mix[index] : 0;
    objects[side] += by_count_.labelled[index];
  }
  const int smaller = classes.size() == 1 ? 0 : 1;
  const bool is_single = classes.size() == 1 || classes.size() + 1 == class_count_;
  const auto single = static_cast<std::size_t>(std::ranges::find(is_own, smaller == 0) - is_own.begin());
  const auto sides_in = [&](std::size_t replicate) {
    Sides sides = is_single ? Sides::of_one(flows[replicate][single], flows[replicate].back(), smaller)
                            : sides_of(shown, mix, is_own, own.rates[replicate]);
    for (const int side : {0, 1}) {
      sides.rates[side][side] += unlabelled[side];
      for (double& rate : sides.rates[side]) rate /= sums[side];
    }
    return sides;
  };

  const int rarer = sum_over(classes, corrected) <= whole / 2 ? 0 : 1;
  if (rarer == 0 && labelled[0] == 0) return 1;
  const double in_lot = rarer == 0 ? shown.object_size(classes) : shown.object_size(others_than(classes, class_count_));
  const bool has_rest = !shown.series.rules.rest.empty() &&
                        (is_own[index_of(shown.series.rules.classes, shown.series.rules.rest)] ? 0 : 1) == rarer;
  const double object =
      sightings_per_object_ * std::max(in_lot, objects[rarer] > 0 && !has_rest ? labelled[rarer] / objects[rarer] : 0);

  // Even where the whole belt was seen, it is chance which of its objects the model gets wrong.
  const Sides measured = sides_in(0);
  const double right = measured.rates[rarer][rarer] * sums[rarer];
  const double wrong = measured.rates[1 - rarer][rarer] * sums[1 - rarer] + measured.false_finds[rarer];
  const double unreliable = 1 - std::min(right / (sums[rarer] + wrong), 1.0);
  sampled.draws *= sampled.unseen / (sampled.unseen + (1 - sampled.unseen) * unreliable);
  const Interval sampling = sampled.interval();

  std::vector<double> shares(replicates);
  for (std::size_t i = 0; i < replicates; ++i) {
    const auto [extra_mistake, luck] = lucks()[i];
    Sides sides = sides_in(i + 1);
    // The labelled photos may have lacked a mistake by chance, so one more object goes to the other side.
    const double lost = labelled[0] > 0 ? extra_mistake * object / (labelled[0] + extra_mistake * object) : 0;
    sides.rates[0][0] *= 1 - lost;
    sides.rates[0][1] += lost * (1 - sides.rates[0][1]);
    const double seen =
        sampled.share + luck * (luck > 0 ? sampling.high - sampled.share : sampled.share - sampling.low);
    shares[i] = sides.share(std::clamp(seen, 0.0, 1.0) * shown.whole, std::clamp(1 - seen, 0.0, 1.0) * shown.whole);
  }
  // At 99%, since labelled photos that lack the rare large mistakes understate their own spread. A further draw is
  // one more chance to pass by luck, so it gets the most extreme replicate.
  const auto end = shares.end() - (audit_draws_ > 1 ? 1 : std::ssize(shares) / 100);
  std::ranges::nth_element(shares, end);
  return std::min(*end + skipped_, 1.0);
}

}  // namespace velours
