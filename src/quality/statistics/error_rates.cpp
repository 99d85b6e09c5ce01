#include "quality/statistics/error_rates.hpp"

#include <numeric>
#include <utility>

namespace velours {

struct ErrorRates::Sides {
  double rates[2][2] = {};  // from a side to a side; the own one is the first
  double false_finds[2] = {};
  double amounts[2] = {};  // of which the rates are to become parts

  /// One class on `side`, and all others on the other.
  static Sides of_one(const Flow& one, const Flow& all, int side) {
    Sides sides;
    sides.rates[side][side] = one.kept;
    sides.rates[side][1 - side] = one.from - one.kept;
    sides.rates[1 - side][side] = one.to - one.kept;
    sides.rates[1 - side][1 - side] = std::max(all.from - one.from - one.to + one.kept, 0.0);
    sides.amounts[side] = one.amount;
    sides.amounts[1 - side] = all.amount - one.amount;
    sides.false_finds[side] = one.invented;
    sides.false_finds[1 - side] = all.invented - one.invented;
    return sides;
  }

  /// The same, if what the model wrongly gives to a side grows with that side, as where it splits objects or errs on
  /// what comes with them. `labelled` has the sides' amounts in the labelled photos, and `exposure` their room for
  /// false finds over the lot's. What the `rarer` side loses still grows with itself.
  [[nodiscard]] Sides at_same_precision(std::array<double, 2> labelled, double exposure, int rarer) const {
    Sides sides = *this;
    if (labelled[0] <= 0 || labelled[1] <= 0) return sides;
    for (const int side : {0, 1})
      sides.rates[side][side] += std::exchange(sides.false_finds[side], 0) * exposure / labelled[side];
    const int other = 1 - rarer;
    const double confused = std::exchange(sides.rates[other][rarer], 0);
    sides.rates[other][other] += confused;
    sides.rates[rarer][rarer] += confused * labelled[other] / labelled[rarer];
    sides.rates[rarer][other] -= confused * labelled[other] / labelled[rarer];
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
      by_area_(accuracy, rules, Basis::area),
      by_count_(accuracy, rules, Basis::count) {}

double ErrorRates::uncounted(const Shown& shown) const {
  if (shown.basis == Basis::count) return shown.frames;
  double pixels = shown.pixels;
  if (is_exposed_by_frames(shown.series.rules, shown.basis)) return pixels;
  for (std::size_t index = 0; index < class_count_; ++index) pixels -= shown.amounts[index] / shown.density(index);
  return std::max(pixels, 0.0);
}

std::vector<double> ErrorRates::found_among(std::span<const double> amounts, Basis basis) const {
  const auto& [pairs, labelled, all_rates, recalls] = table(basis);
  std::vector<double> found(class_count_ + 1);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const std::size_t truth = pairs[i].first;
    found[pairs[i].second] += all_rates.front()[i] * (truth < class_count_ ? amounts[truth] : labelled.back());
  }
  found.pop_back();
  for (double& amount : found) amount = std::max(amount, 0.0);
  return found;
}

// By Gauss and Seidel's sweeps, in which no amount falls below 0.
std::vector<double> ErrorRates::corrected(const Shown& shown) const {
  const auto& [pairs, labelled, all_rates, recalls] = table(shown.basis);
  std::vector<double> own_rates(class_count_);
  std::vector<std::vector<std::pair<std::size_t, double>>> sources(class_count_ + 1);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const auto [truth, found] = pairs[i];
    if (truth != found) sources[found].emplace_back(truth, all_rates.front()[i]);
    if (truth == found && truth < class_count_) own_rates[truth] = all_rates.front()[i];
  }
  std::vector<double> amounts(class_count_ + 1, uncounted(shown));
  for (std::size_t index = 0; index < class_count_; ++index)
    amounts[index] = shown.amounts[index] / shown.density(index);
  const std::vector<double> by_model = amounts;
  const double most = shown.basis == Basis::count ? HUGE_VAL : shown.pixels;
  constexpr int sweeps = 100;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (std::size_t index = 0; index < class_count_; ++index) {
      if (own_rates[index] == 0) continue;  // nothing tells, so the model's figure stays
      double own = by_model[index];
      for (const auto& [truth, rate] : sources[index]) own -= rate * amounts[truth];
      amounts[index] = std::clamp(own / own_rates[index], 0.0, most);
    }
  }
  amounts.pop_back();
  for (std::size_t index = 0; index < class_count_; ++index) amounts[index] *= shown.density(index);
  return amounts;
}

std::map<std::size_t, double> ErrorRates::recalls() const {
  std::map<std::size_t, double> recalls;
  for (std::size_t index = 0; index < class_count_; ++index) {
    if (is_labelled(index)) recalls[index] = by_area_.recalls[index];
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
  const ErrorTable& own = table(shown.basis);
  const std::vector<double> measured_mix = mix_of(shown, corrected);
  Flows all;
  for (const std::vector<double>& rates : own.rates) {
    // At a higher recall, less of a class would give what is shown of it. For one that is hardly seen, far less.
    std::vector<double> mix = measured_mix;
    for (std::size_t i = 0; i < rates.size(); ++i) {
      const auto [truth, found] = own.pairs[i];
      const double recall = own.rates.front()[i];
      if (truth == found && truth < class_count_ && recall > 0) mix[truth] *= recall / std::max(rates[i], recall / 10);
    }
    std::vector<Flow>& flows = all.emplace_back(class_count_ + 1);
    for (std::size_t index = 0; index < class_count_; ++index) {
      flows[index].amount = mix[index];
      flows.back().amount += mix[index];
    }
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

ErrorRates::Sides ErrorRates::sides_of(const Shown& shown, std::span<const Flow> flows, const std::vector<bool>& is_own,
                                       std::span<const double> rates) const {
  const ErrorTable& own = table(shown.basis);
  const auto side_of = [&](std::size_t index) { return is_own[index] ? 0 : 1; };
  Sides sides;
  for (std::size_t index = 0; index < class_count_; ++index) {
    sides.amounts[side_of(index)] += flows[index].amount;
    sides.false_finds[side_of(index)] += flows[index].invented;
  }
  for (std::size_t i = 0; i < own.pairs.size(); ++i) {
    const auto [truth, found] = own.pairs[i];
    if (truth == class_count_ || found == class_count_) continue;
    sides.rates[side_of(truth)][side_of(found)] +=
        rates[i] * shown.density(found) * flows[truth].amount / shown.density(truth);
  }
  return sides;
}

double ErrorRates::upper_end(const Shown& shown, std::span<const double> corrected, const Flows& flows, Classes classes,
                             Estimate sampled) const {
  if (has_few_blocks_) return 1;
  const ErrorTable& own = table(shown.basis);
  const double frame = shown.basis == Basis::count ? 1 : shown.pixels / shown.frames;
  const double whole = std::accumulate(corrected.begin(), corrected.end(), 0.0);
  std::vector<bool> is_own(class_count_);
  for (const std::size_t index : classes) is_own[index] = true;

  const std::vector<double> mix = mix_of(shown, corrected);
  std::array<double, 2> sums{};
  std::array<double, 2> labelled{};
  std::array<double, 2> unlabelled{};
  std::array<double, 2> objects{};
  std::array<double, 2> right{};
  for (std::size_t index = 0; index < class_count_; ++index) {
    const int side = is_own[index] ? 0 : 1;
    sums[side] += mix[index];
    labelled[side] += own.labelled[index] * shown.density(index) * frame;
    unlabelled[side] += own.labelled[index] == 0 ? mix[index] : 0;
    right[side] += mix[index] * (own.labelled[index] == 0 ? 1 : own.recalls[index]);
    objects[side] += by_count_.labelled[index];
  }
  const int smaller = classes.size() == 1 ? 0 : 1;
  const bool is_single = classes.size() == 1 || classes.size() + 1 == class_count_;
  const auto single = static_cast<std::size_t>(std::ranges::find(is_own, smaller == 0) - is_own.begin());
  const auto sides_in = [&](std::size_t replicate, double unlabelled_size) {
    Sides sides = is_single ? Sides::of_one(flows[replicate][single], flows[replicate].back(), smaller)
                            : sides_of(shown, flows[replicate], is_own, own.rates[replicate]);
    for (const int side : {0, 1}) {
      sides.rates[side][side] += unlabelled[side] * unlabelled_size;
      for (double& rate : sides.rates[side]) rate /= sides.amounts[side];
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
  const Sides measured = sides_in(0, 1);
  const double wrong = measured.rates[1 - rarer][rarer] * sums[1 - rarer] + measured.false_finds[rarer];
  const double unreliable = 1 - std::clamp(right[rarer] / (sums[rarer] + wrong), 0.0, 1.0);
  sampled.draws *= sampled.unseen / (sampled.unseen + (1 - sampled.unseen) * unreliable);
  const Interval sampling = sampled.interval();

  const double exposure = mix.back() > 0 ? own.labelled.back() * frame / mix.back() : 0;
  std::vector<double> shares(ErrorTable::replicates);
  for (std::size_t i = 0; i < shares.size(); ++i) {
    const auto [extra_mistake, luck, unlabelled_size] = lucks()[i];
    Sides sides = sides_in(i + 1, unlabelled_size);
    // The labelled photos may have lacked a mistake by chance, so one more object goes to the other side.
    const double lost = labelled[0] > 0 ? extra_mistake * object / (labelled[0] + extra_mistake * object) : 0;
    sides.rates[0][0] *= 1 - lost;
    sides.rates[0][1] += lost * (1 - sides.rates[0][1]);
    const double seen =
        sampled.share + luck * (luck > 0 ? sampling.high - sampled.share : sampled.share - sampling.low);
    const double part = std::clamp(seen, 0.0, 1.0) * shown.whole;
    shares[i] = std::max(sides.share(part, shown.whole - part),
                         sides.at_same_precision(labelled, exposure, rarer).share(part, shown.whole - part));
  }
  // At 99.5%, since labelled photos that lack the rare large mistakes understate their own spread. A further draw is
  // one more chance to pass by luck, so it gets the most extreme replicate.
  const auto end = shares.end() - (audit_draws_ > 1 ? 1 : std::ssize(shares) / 200);
  std::ranges::nth_element(shares, end);
  return std::min(*end + skipped_, 1.0);
}

}  // namespace velours
