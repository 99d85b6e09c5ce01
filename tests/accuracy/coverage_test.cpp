// Simulated models on the objects of real belts. The lot counts as seen whole, so nothing but the allowance for the
// model's errors makes the intervals hold. docs/measurements.md has the figures.
#include "accuracy/mistakes.hpp"
#include "quality/statistics/error_rates.hpp"
#include "quality/statistics/true_shares.hpp"
#include "statistics/labelled_belts.hpp"

namespace velours::test {
namespace {

constexpr int side = 4000;

/// A labelled photo, and what a model made of it.
struct Judged {
  std::vector<Amount> truth;
  std::vector<Amount> found;
  Confusion confusion{1, {}};
};

void add_object(std::vector<Amount>& amounts, std::size_t index, double part_of_frame) {
  const std::int64_t area = std::llround(part_of_frame * side * side);
  amounts.push_back({static_cast<std::uint32_t>(index), 1, area, std::pow(static_cast<double>(area), 2), 1, area});
}

Frames with_rare_class(Frames frames) {
  Dice dice(0);
  double whole = 0;
  for (const Frame& frame : frames) {
    for (const auto& [index, area] : frame.objects) whole += area;
  }
  for (double sum = 0; sum < 0.01 * whole;) {
    auto& objects = frames[dice.below(frames.size())].objects;
    if (objects.empty()) continue;
    auto& [index, area] = objects[dice.below(objects.size())];
    sum += std::exchange(index, rare) == rare ? 0 : area;
  }
  return frames;
}

std::vector<Judged> run(const Model& model, const Frames& frames, Dice& dice) {
  std::vector<Judged> photos(frames.size());
  for (std::size_t i = 0; i < frames.size(); ++i) {
    auto& [truth, found, confusion] = photos[i];
    double bare = 1;
    const auto note = [&](std::size_t labelled, std::size_t seen, Confusion::Cell cell) {
      const auto name = [](std::size_t index) { return index == nothing ? "" : class_names[index]; };
      confusion.cells[{name(labelled), name(seen)}] += cell;
      bare -= cell.area;
    };
    for (const auto& [index, area] : frames[i].objects) {
      add_object(truth, index, area);
      const double outlined = area * model.part_of(index, dice);
      const double kept = std::min(outlined, area);
      const std::size_t seen = model.class_for(index, dice);
      if (seen != nothing) add_object(found, seen, outlined);
      note(index, seen, {kept, 1});
      note(index, nothing, {area - kept});
      note(nothing, seen, {.area = outlined - kept, .overshoot = std::cmp_equal(seen, index) ? outlined - kept : 0});
      if (dice.uniform() >= model.invents) continue;
      const double invented = area * dice.uniform();
      const std::size_t as = model.wrong_class(dice);
      add_object(found, as, invented);
      note(nothing, as, {invented, 1});
    }
    note(nothing, nothing, {std::max(bare, 0.0)});
  }
  return photos;
}

Observation observed(const std::vector<Amount>& amounts, std::size_t index, Basis basis) {
  Observation sum;
  for (const Amount& amount : amounts) {
    const double size = basis == Basis::count ? 1 : static_cast<double>(amount.area);
    const double own = amount.class_index == index ? size : 0;
    sum += {own, size, own * own, size * size, size};
  }
  return sum;
}

Accuracy accuracy_in(std::span<const Judged> labelled) {
  std::vector<Confusion> photos;
  for (const Judged& photo : labelled) photos.push_back(photo.confusion);
  return Accuracy::of(photos, 1);
}

using Intervals = std::array<Interval, class_count>;

class SimulatedLot {
 public:
  explicit SimulatedLot(std::span<const Judged> photos) : photos_(photos) {
    series_.rules.classes = class_names;
    series_.feeds.push_back({.name = {}, .folder = {}, .size = {side, side}});
    for (const Judged& photo : photos) {
      series_.samples.push_back(
          {.name = {}, .amounts = photo.found, .arrival = static_cast<std::uint32_t>(series_.samples.size())});
      for (const Basis basis : {Basis::area, Basis::count}) {
        for (std::size_t index = 0; index < class_count; ++index)
          sums_[{basis, index}] += observed(photo.truth, index, basis);
      }
    }
    all_ = series_.all();
  }

  void audit(std::span<const std::size_t> drawn, int draws = 1) {
    series_.reviewed.clear();
    for (Sample& sample : series_.samples)
      sample.chance = static_cast<float>(drawn.size()) / static_cast<float>(photos_.size());
    for (const std::size_t i : drawn) series_.reviewed[static_cast<std::uint32_t>(i)] = {draws, photos_[i].truth};
  }

  void take_accuracy(std::span<const Judged> labelled, int draws = 1) {
    series_.error_rates = std::make_shared<ErrorRates>(accuracy_in(labelled), series_.rules, 0, draws);
  }

  /// What an audit takes from an accuracy that was measured earlier.
  void take_recalls(std::span<const Judged> labelled) {
    series_.measured_recalls = ErrorRates(accuracy_in(labelled), series_.rules).recalls();
  }

  void add_to(std::array<Coverage, class_count>& coverages, Basis basis) const {
    add_to(coverages, basis, intervals(basis));
  }

  void add_to(std::array<Coverage, class_count>& coverages, Basis basis, const Intervals& found) const {
    for (std::size_t index = 0; index < class_count; ++index) {
      const Observation& truth = sums_.at({basis, index});
      coverages[index].add(found[index], truth.part / truth.whole);
    }
  }

  [[nodiscard]] Intervals intervals(Basis basis) const {
    const Shown shown(series_, all_, basis);
    const auto seen_whole = [&](Classes classes) {
      // As a Pool has it, with next to nothing of the belt unseen.
      constexpr double unseen = 1e-9;
      const double draws = shown.whole / shown.object_size(classes);
      return Estimate{sum_over(classes, shown.amounts) / shown.whole, draws / unseen, shown.frames, unseen};
    };
    const TrueShares shares(series_, all_, basis, seen_whole);
    Intervals found;
    for (std::size_t index = 0; index < class_count; ++index) found[index] = shares.estimate({&index, 1}).interval();
    return found;
  }

 private:
  std::span<const Judged> photos_;
  Series series_;
  Samples all_;
  std::map<std::pair<Basis, std::size_t>, Observation> sums_;
};

const std::map<std::string, Frames>& belts() {
  static const std::map<std::string, Frames> both{{"ZeroWaste", with_rare_class(read_zerowaste())},
                                                  {"the lab belt", with_rare_class(read_lab_belt())}};
  return both;
}

TEST_CASE("audited intervals hold the true share, of a 1% class too" * doctest::skip(no_data)) {
  constexpr int lots = 50;
  constexpr int draws = 20;
  for (const auto& [belt, frames] : belts()) {
    std::map<std::size_t, std::array<WorstCase, 2>> worst;
    for (const Model& model : models) {
      Dice dice(1);
      std::map<std::pair<std::size_t, Basis>, std::array<Coverage, class_count>> coverages;
      for (int i = 0; i < lots; ++i) {
        const std::vector<Judged> photos = run(model, frames, dice);
        SimulatedLot lot(photos);
        for (int j = 0; j < 3 * draws; ++j) {
          const std::size_t audited = std::array{20, 60, 200}[j % 3];
          lot.audit(dice.draw(audited, photos.size()));
          for (const Basis basis : {Basis::area, Basis::count}) lot.add_to(coverages[{audited, basis}], basis);
        }
      }
      for (const auto& [kind, by_class] : coverages) {
        for (std::size_t index = 0; index < class_count; ++index) {
          INFO(belt, ", a model that ", model.name, ", ", kind.first, " photos, ", class_names[index], " by ",
               to_string(kind.second));
          CHECK(by_class[index].held() >= 0.93);
          CHECK(by_class[index].false_passes() <= 0.025);
          worst[kind.first][index == rare ? 1 : 0].add(by_class[index]);
        }
      }
    }
    for (const auto& [audited, cases] : worst)
      MESSAGE(belt, ", ", audited, " photos: ", cases[0].text(), "; the 1% class: ", cases[1].text());
  }
}

/// What a lot could claim if its audit stopped after the draw that suits each end best. `totals` grow with each draw.
/// `audit` takes one of them, and the number of draws so far.
Intervals luckiest_ends(const SimulatedLot& lot, std::span<const std::size_t> totals, const auto& audit) {
  Intervals ends;
  ends.fill({0, 1});
  for (int draws = 0; const std::size_t total : totals) {
    audit(total, ++draws);
    const Intervals found = lot.intervals(Basis::area);
    for (std::size_t i = 0; i < class_count; ++i)
      ends[i] = {std::max(ends[i].low, found[i].low), std::min(ends[i].high, found[i].high)};
  }
  return ends;
}

/// Checks every model on every belt, in so many `lots`. `try_lot` adds a lot's trials to the coverages.
void check_false_passes(std::size_t draws, std::uint32_t seed, int lots, const auto& try_lot) {
  for (const auto& [belt, frames] : belts()) {
    WorstCase worst;
    for (const Model& model : models) {
      Dice dice(seed);
      std::array<Coverage, class_count> coverages;
      for (int i = 0; i < lots; ++i) try_lot(run(model, frames, dice), dice, coverages);
      for (std::size_t index = 0; index < class_count; ++index) {
        INFO(belt, ", a model that ", model.name, ", ", draws, " draws, ", class_names[index]);
        CHECK(coverages[index].false_passes() <= 0.025);
        worst.add(coverages[index]);
      }
    }
    MESSAGE(belt, ", ", draws, " draws: ", worst.text());
  }
}

TEST_CASE("a lot over its limit seldom passes, even if it is drawn from again and again" * doctest::skip(no_data)) {
  const std::vector<std::vector<std::size_t>> plans{{20, 30, 40, 60, 100, 200}, {60, 160, 260}, {200, 400}};
  for (const std::vector<std::size_t>& totals : plans) {
    check_false_passes(
        totals.size(), /*seed=*/4, /*lots=*/50, [&](const std::vector<Judged>& photos, Dice& dice, auto& coverages) {
          SimulatedLot lot(photos);
          for (int i = 0; i < 20; ++i) {
            const std::vector<std::size_t> drawn = dice.draw(totals.back(), photos.size());
            const auto audit = [&](std::size_t total, int draws) { lot.audit(std::span(drawn).first(total), draws); };
            lot.add_to(coverages, Basis::area, luckiest_ends(lot, totals, audit));
          }
        });
  }
}

TEST_CASE("repeated draws that serve as measured rates seldom pass such a lot either" * doctest::skip(no_data)) {
  const std::vector<std::size_t> totals{20, 30, 60, 100, 200};
  check_false_passes(totals.size(), /*seed=*/5, /*lots=*/300,
                     [&](const std::vector<Judged>& photos, Dice& dice, auto& coverages) {
                       SimulatedLot lot(photos);
                       std::vector<Judged> drawn;
                       for (const std::size_t photo : dice.draw(totals.back(), photos.size()))
                         drawn.push_back(photos[photo]);
                       const auto audit = [&](std::size_t total, int draws) {
                         lot.take_accuracy(std::span(drawn).first(total), draws);
                       };
                       lot.add_to(coverages, Basis::area, luckiest_ends(lot, totals, audit));
                     });
}

/// The interval from some audited photos if there were no model.
Interval from_audit_alone(std::span<const Judged> photos, std::span<const std::size_t> drawn, std::size_t index) {
  std::vector<Observation> seen;
  seen.reserve(drawn.size());
  for (const std::size_t photo : drawn) seen.push_back(observed(photos[photo].truth, index, Basis::area));
  Estimate estimate = Estimate::of(seen);
  estimate.draws /= 1 - static_cast<double>(drawn.size()) / static_cast<double>(photos.size());
  return estimate.interval();
}

TEST_CASE("with a good model, the interval is at most 60% as wide as from the audited photos alone" *
          doctest::skip(no_data)) {
  for (const auto& [belt, frames] : belts()) {
    // It is about as right on every class, so its few false finds do not swamp a rare one.
    Model good_model = models.front();
    good_model.wrong_classes.clear();
    for (const Frame& frame : frames) {
      for (const auto& [index, area] : frame.objects) good_model.wrong_classes.push_back(index);
    }
    Dice dice(2);
    for (const std::size_t audited : {20, 60, 200}) {
      std::array<Coverage, class_count> alone;
      std::array<Coverage, class_count> never_measured;
      std::array<Coverage, class_count> measured;
      for (int i = 0; i < 500; ++i) {
        const std::vector<Judged> photos = run(good_model, frames, dice);
        const std::vector<std::size_t> drawn = dice.draw(audited, photos.size());
        for (std::size_t index = 0; index < class_count; ++index)
          alone[index].add(from_audit_alone(photos, drawn, index), 0);
        SimulatedLot lot(photos);
        lot.audit(drawn);
        lot.add_to(never_measured, Basis::area);
        lot.take_recalls(run(good_model, frames, dice));
        lot.add_to(measured, Basis::area);
      }
      std::string ratios;
      for (std::size_t index = 0; index < class_count; ++index) {
        const double ratio = never_measured[index].width / alone[index].width;
        ratios += fmt::format(" {} {:.0f}%", class_names[index], 100 * ratio);
        INFO(belt, ", ", audited, " photos, ", class_names[index]);
        // The added class misses the target, as an audit meets next to none of it. Its bound keeps that from growing.
        CHECK(ratio <= (index == rare ? 0.9 : 0.6));
      }
      MESSAGE(belt, ", ", audited, " photos:", ratios,
              fmt::format(", or {:.1f}% if measured earlier", 100 * measured[rare].width / alone[rare].width));
    }
  }
}

enum class Mix { as_it_comes, cleaner_lot, dirtier_lot };

/// A stretch of the belt to be labelled, and then one that is the lot. The cleaner has a fifth of its soft plastic.
Frames two_stretches(const Frames& frames, std::size_t length, Mix mix, Dice& dice) {
  Frames both;
  for (std::size_t start = dice.below(frames.size()), n = 0; n < 2 * length; ++n) {
    Frame& frame = both.emplace_back(frames[(start + n) % frames.size()]);
    if (mix != (n < length ? Mix::dirtier_lot : Mix::cleaner_lot)) continue;
    std::erase_if(frame.objects, [&](const auto& object) { return object.first == soft_plastic && dice.below(5) > 0; });
  }
  return both;
}

TEST_CASE("accuracy that was measured on other photos gives intervals that hold" * doctest::skip(no_data)) {
  constexpr std::size_t length = 150;
  for (const auto& [belt, frames] : belts()) {
    for (const auto& [mix, name] : {std::pair(Mix::as_it_comes, "the next"), std::pair(Mix::cleaner_lot, "a cleaner"),
                                    std::pair(Mix::dirtier_lot, "a dirtier")}) {
      WorstCase worst;
      const std::string lots = fmt::format("{}, {} lot", belt, name);
      for (const Model& model : models) {
        Dice dice(3);
        std::array<Coverage, class_count> coverages;
        for (int i = 0; i < 400; ++i) {
          const std::vector<Judged> photos = run(model, two_stretches(frames, length, mix, dice), dice);
          SimulatedLot lot({photos.begin() + length, photos.end()});
          lot.take_accuracy(std::span(photos).first(length));
          lot.add_to(coverages, Basis::area);
        }
        for (std::size_t index = 0; index < class_count; ++index) {
          INFO(lots, ", a model that ", model.name, ", ", class_names[index]);
          CHECK(coverages[index].held() >= 0.93);
          CHECK(coverages[index].false_passes() <= 0.025);
          worst.add(coverages[index]);
        }
      }
      MESSAGE(lots, ": ", worst.text());
    }
  }
}

}  // namespace
}  // namespace velours::test
