#include "quality/statistics/error_table.hpp"

#include <numbers>
#include <numeric>
#include <random>

#include "base/text.hpp"
#include "quality/statistics/interval.hpp"

namespace velours {
namespace {

using Pair = ErrorTable::Pair;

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

/// The amounts of a table in each block of the labelled photos.
struct BlockAmounts {
  BlockAmounts(const Accuracy& accuracy, const TallyRules& rules, Basis basis);

  /// By pair, and by whether they are the negative amounts of overshoot.
  std::map<std::pair<Pair, bool>, std::vector<double>> amounts;
  std::vector<double> exposures;  ///< In which false finds arise.

 private:
  void add(Pair pair, std::size_t block, double amount, bool is_overshoot = false) {
    amounts.try_emplace({pair, is_overshoot}, exposures.size()).first->second[block] += amount;
  }
};

BlockAmounts::BlockAmounts(const Accuracy& accuracy, const TallyRules& rules, Basis basis)
    : exposures(accuracy.blocks.size()) {
  const std::size_t uncounted = rules.classes.size();
  std::map<std::string, std::size_t> indices;
  for (std::size_t index = 0; index < uncounted; ++index) indices[lower_case(rules.classes[index])] = index;
  if (basis == Basis::area && !rules.rest.empty()) indices[""] = index_of(rules.classes, rules.rest);
  const auto index_for = [&](const std::string& name) {
    return indices.try_emplace(lower_case(name), uncounted).first->second;
  };
  std::vector<double> labelled(uncounted + 1);
  for (const Confusion& block : accuracy.blocks) {
    for (const auto& [names, cell] : block.cells) labelled[index_for(names.first)] += cell.area;
  }
  labelled.back() = HUGE_VAL;

  for (std::size_t block = 0; block < exposures.size(); ++block) {
    if (is_exposed_by_frames(rules, basis)) exposures[block] = static_cast<double>(accuracy.blocks[block].photos);
    for (const auto& [names, cell] : accuracy.blocks[block].cells) {
      const std::size_t truth = index_for(names.first);
      const std::size_t found = index_for(names.second);
      if (!is_exposed_by_frames(rules, basis) && found == uncounted) exposures[block] += cell.area;
      // Two classes share as much outline as the rarer has. So its overshoot grows with itself, not with what it
      // covers.
      const double overshoot = basis == Basis::area && labelled[found] < labelled[truth] ? cell.overshoot : 0;
      add({truth, found}, block, basis == Basis::count ? cell.count : cell.area - overshoot);
      if (overshoot == 0) continue;
      add({truth, truth}, block, overshoot);
      add({found, found}, block, 0);
      add({found, truth}, block, -overshoot, /*is_overshoot=*/true);
    }
  }
}

}  // namespace

// Rubin's Bayesian bootstrap over the blocks, widened as Student's t widens a normal interval.
ErrorTable::ErrorTable(const Accuracy& accuracy, const TallyRules& rules, Basis basis) {
  const auto [amounts, exposures] = BlockAmounts(accuracy, rules, basis);
  const std::size_t blocks = exposures.size();
  for (const auto& entry : amounts) pairs.push_back(entry.first.first);
  const auto count = static_cast<double>(std::max<std::size_t>(blocks, 2));
  const double widening = student_t(count - 1) / 1.96 * std::sqrt((count + 1) / (count - 1));
  Chance chance;
  std::vector weights(blocks, 1.0);
  const auto weighted = [&](const std::vector<double>& values) {
    return std::inner_product(values.begin(), values.end(), weights.begin(), 0.0);
  };
  while (rates.size() <= replicates) {
    std::vector<double> totals(rules.classes.size() + 1);
    std::vector<double>& own = rates.emplace_back();
    for (const auto& [key, values] : amounts) {
      const auto& [pair, is_overshoot] = key;
      const bool drifts = rates.size() > 1 && pair.first != pair.second;
      own.push_back(weighted(values) * (drifts ? std::exp(drift * chance.normal()) : 1));
      totals[pair.first] += is_overshoot ? 0 : own.back();
    }
    totals.back() = weighted(exposures);
    if (labelled.empty()) labelled = totals;
    for (std::size_t i = 0; i < own.size(); ++i) {
      const double total = totals[pairs[i].first];
      own[i] = total > 0 ? own[i] / total : 0;
      const double measured = rates.front()[i];
      const double widened = measured + widening * (own[i] - measured);
      own[i] = measured < 0 ? std::min(widened, 0.0) : std::max(widened, 0.0);
    }
    std::ranges::generate(weights, [&] { return chance.exponential(); });
  }

  recalls.resize(labelled.size());
  std::vector<std::size_t> own_pairs(labelled.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (pairs[i].first != pairs[i].second) continue;
    own_pairs[pairs[i].first] = i;
    recalls[pairs[i].first] = rates.front()[i];
  }
  // What a class's outlines take from others, the model gives to that class.
  for (std::vector<double>& own : rates) {
    for (std::size_t i = 0; i < pairs.size(); ++i) own[own_pairs[pairs[i].first]] -= std::min(own[i], 0.0);
  }
}

const std::vector<Luck>& lucks() {
  static const std::vector<Luck> all = [] {
    Chance chance;
    std::vector<Luck> drawn(ErrorTable::replicates);
    for (std::size_t i = 0; i < drawn.size(); ++i)
      drawn[i] = {-std::log((static_cast<double>(i) + 0.5) / ErrorTable::replicates), chance.normal() / 1.96, 1};
    for (Luck& luck : drawn) luck.unlabelled_size = std::exp(drift * chance.normal());
    return drawn;
  }();
  return all;
}

}  // namespace velours
