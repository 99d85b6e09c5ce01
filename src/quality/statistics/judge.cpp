#include "quality/statistics/judge.hpp"

#include <set>

#include "quality/statistics/cameras.hpp"
#include "quality/statistics/drift.hpp"
#include "quality/statistics/pool.hpp"

namespace velours {
namespace {

/// From here on, a model that sees nothing would give much the same figures.
constexpr double nearly_all_assumed = 0.98;

bool is_within(const Limit& limit, Interval interval) {
  return interval.low >= limit.min.value_or(0) && interval.high <= limit.max.value_or(1);
}

bool breaks(const Limit& limit, double share) {
  return (limit.min && share < *limit.min) || (limit.max && share > *limit.max);
}

Verdict judge(const Limit& limit, std::optional<Estimate> estimate, double times = 1) {
  if (!estimate) return Verdict::inconclusive;
  const Interval interval = estimate->interval(times);
  // One object is proof enough against a limit that allows none.
  if ((limit.max == 0 && estimate->share > 0) || (limit.min == 1 && estimate->share < 1)) return Verdict::fail;
  if (interval.high < limit.min.value_or(0) || interval.low > limit.max.value_or(1)) return Verdict::fail;
  return is_within(limit, interval) ? Verdict::pass : Verdict::inconclusive;
}

/// To two digits. None beyond a million.
std::optional<std::int64_t> photos_to_settle(const Limit& limit, const Estimate& estimate, std::size_t photos) {
  constexpr std::int64_t most = 1'000'000;
  for (std::int64_t more = 1, step = 1; more <= most; more += step) {
    const double times = 1 + static_cast<double>(more) / static_cast<double>(photos);
    if (judge(limit, estimate, times) != Verdict::inconclusive) return more;
    if (more == 100 * step) step *= 10;
  }
  return std::nullopt;
}

Verdict worst(const std::vector<Limit>& limits) {
  for (const Verdict verdict : {Verdict::fail, Verdict::inconclusive, Verdict::pass}) {
    if (std::ranges::count(limits, verdict, &Limit::verdict) > 0) return verdict;
  }
  return Verdict::none;
}

bool is_in_figures(const Sample& photo) { return photo.counts() && !photo.departed; }

/// Judges each limit by the photos that count, and again as each doubt would have them.
class Judge {
 public:
  Judge(const Series& series, const Samples& photos, const Composition& lot)
      : series_(series), photos_(photos), lot_(lot), pool_(pool_of(is_in_figures)) {
    const Camera* camera = lot.least_seeing_camera();
    if (camera != nullptr && camera->seen < series.rules.min_seen) doubts.insert(Doubt::unseen);
    for (const Sample* photo : photos) {
      if (!photo->is_copy && !photo->departed) ++photos_by_camera_[photo->camera];
    }
    // An audit would have shown what a blind model misses.
    const bool is_audited = lot.model_errors.check == ModelCheck::audited;
    note(Doubt::assumed, !series.rules.limits.empty() && !is_audited && may_be_blind());
    note(Doubt::accuracy,
         !series.rules.limits.empty() && (series.lacks_peoples_work || (!is_audited && series.has_wrong_accuracy)));
    lacks_evidence_ = !doubts.empty() || !lot.lot.failed.empty();
  }

  Limit judged(Limit limit) {
    classes_ = classes_of(series_.rules, lot_.share(limit.name));
    const std::optional<Estimate> estimate = pool_.estimate(classes_, limit.basis());
    limit.verdict = judge(limit, estimate);
    if (estimate && !estimate->with_errors && limit.verdict == Verdict::inconclusive) {
      limit.photos_to_settle = photos_to_settle(limit, *estimate, lot_.counted_photos());
    }
    if (estimate && (limit.verdict == Verdict::inconclusive || lot_.model_errors.check != ModelCheck::audited)) {
      limit.photos_to_audit = pool_.true_shares(limit.basis())->photos_to_audit(classes_, [&](Interval interval) {
        const Estimate audited{.share = estimate->share, .with_errors = interval, .stretch = estimate->stretch};
        return judge(limit, audited) != Verdict::inconclusive;
      });
    }
    weigh_flagged(limit);
    bool is_open = limit.hinges_on_flagged;
    is_open |= note(Doubt::order, hangs_on_order(limit));
    if (estimate && limit.verdict != Verdict::fail) {
      is_open |= note(Doubt::capped, !lot_.capped_photos.empty() && !holds_beyond_caps(limit, pool_));
      is_open |= note(Doubt::departed, hangs_on_departed(limit));
      is_open |= note(Doubt::rates, limit.verdict == Verdict::pass && hangs_on_rates(limit, estimate->correction));
      is_open |= note(Doubt::overlap, limit.verdict == Verdict::pass && hangs_on_overlaps(limit, estimate->correction));
      is_open |= lacks_evidence_;
    }
    if (is_open) limit.verdict = Verdict::inconclusive;
    return limit;
  }

  std::set<Doubt> doubts;

 private:
  bool note(Doubt doubt, bool holds) {
    if (holds) doubts.insert(doubt);
    return holds;
  }

  [[nodiscard]] Pool pool_of(const std::function<bool(const Sample&)>& takes) const {
    return {series_, photos_, takes, lot_.lot.working_hours};
  }

  [[nodiscard]] bool has(const auto& is_such) const {
    return std::ranges::any_of(photos_, [&](const Sample* photo) { return !photo->departed && is_such(*photo); });
  }

  [[nodiscard]] std::optional<Estimate> estimate_from(const Limit& limit, const auto& takes) const {
    return pool_of(takes).estimate(classes_, limit.basis());
  }

  /// Each camera answers for itself, unless it has too few photos to tell and others have more.
  [[nodiscard]] bool may_be_blind() const {
    return std::ranges::any_of(pool_.by_camera({}, Basis::area), [&](const auto& entry) {
      const auto& [camera, sum] = entry;
      const std::size_t photos = photos_by_camera_.at(camera);
      const bool can_tell = photos >= least_photos_of_a_camera || 2 * photos >= lot_.counted_photos();
      return can_tell && sum.whole > 0 && 1 - sum.found / sum.whole >= nearly_all_assumed &&
             !is_vouched_for(series_.rules, series_.cameras[camera]);
    });
  }

  /// A camera that takes fewer photos in the same time may see as much material as the others. If it is known how
  /// much of its belt each saw, they weigh by their whole belts instead.
  [[nodiscard]] bool hangs_on_rates(const Limit& limit, double correction) const {
    Pool::Totals alike;
    for (const auto& [camera, sum] : pool_.by_camera(classes_, limit.basis())) {
      if (!series_.cameras[camera].is_dated) return false;
      const double frames =
          series_.cameras[camera].moves > 0 ? sum.frames : static_cast<double>(photos_by_camera_.at(camera));
      const auto belt = pool_.belts().find(camera);
      const double seen = lot_.belt_seen() && belt != pool_.belts().end() ? belt->second.part().value_or(1) : frames;
      if (seen > 0) alike = {alike.part + sum.part / seen, alike.whole + sum.whole / seen};
    }
    return breaks(limit, alike.part / alike.whole + correction);
  }

  /// Photos that overlap weigh less than those that do not. If much of the belt is in the latter, they may have
  /// overlapped too, or have shown a belt that stood.
  [[nodiscard]] bool hangs_on_overlaps(const Limit& limit, double correction) const {
    const auto is_unplaced = [&](const Sample& photo, std::size_t least_moves) {
      return photo.overlap != belt::Overlap::found && series_.cameras[photo.camera].moves >= least_moves;
    };
    double frames = 0;
    double unplaced = 0;
    for (const Sample* photo : pool_.photos()) {
      frames += photo->advance;
      unplaced += is_unplaced(*photo, 1) ? photo->advance : 0;
    }
    // Each camera's first photo overlaps none.
    if (unplaced - static_cast<double>(photos_by_camera_.size()) < frames / 10) return false;
    const std::optional<Estimate> without_empty = estimate_from(limit, [&](const Sample& photo) {
      return is_in_figures(photo) && (photo.has_objects() || !is_unplaced(photo, SeriesCamera::enough_moves));
    });
    return breaks(limit, pool_.share_of_sightings(classes_, limit.basis()) + correction) ||
           (without_empty && breaks(limit, without_empty->share));
  }

  void weigh_flagged(Limit& limit) const {
    if (!has([&](const Sample& photo) { return series_.is_doubtful(photo); })) return;
    const std::optional<Estimate> without =
        estimate_from(limit, [&](const Sample& photo) { return is_in_figures(photo) && !series_.is_doubtful(photo); });
    if (without) limit.share_without_flagged = without->share;
    limit.hinges_on_flagged = judge(limit, without) != limit.verdict;
  }

  /// The photos that are open to doubt may all count, or none of them.
  [[nodiscard]] bool hangs_on_order(const Limit& limit) const {
    const auto is_open = [&](const Sample& photo) {
      return photo.is_open_to_doubt && !photo.is_copy && !photo.departed && !series_.cameras[photo.camera].is_in_order;
    };
    if (!has(is_open)) return false;
    const auto with_none = [&](const Sample& photo) { return is_in_figures(photo) && !is_open(photo); };
    const auto with_all = [&](const Sample& photo) { return is_in_figures(photo) || is_open(photo); };
    return series_.may_hide_repeats || judge(limit, estimate_from(limit, with_none)) != limit.verdict ||
           judge(limit, estimate_from(limit, with_all)) != limit.verdict;
  }

  [[nodiscard]] bool hangs_on_departed(const Limit& limit) const {
    return series_.unknown_departed > 0 ||
           (lot_.departed_photos > 0 && !holds_beyond_caps(limit, pool_of(&Sample::counts)));
  }

  [[nodiscard]] bool holds_beyond_caps(const Limit& limit, const Pool& pool) const {
    const Estimate estimate = pool.estimate(classes_, limit.basis()).value();
    const Interval sampling = estimate.interval();
    const Interval range = pool.range_beyond_caps(classes_, limit.basis());
    const double by_model = estimate.share - estimate.correction;
    return is_within(limit, {std::max(sampling.low - (by_model - range.low), 0.0),
                             std::min(sampling.high + (range.high - by_model), 1.0)});
  }

  const Series& series_;
  const Samples& photos_;
  const Composition& lot_;
  Pool pool_;
  std::map<std::uint32_t, std::size_t> photos_by_camera_;
  bool lacks_evidence_ = false;
  std::vector<std::size_t> classes_;  // of the limit in hand
};

}  // namespace

void judge_limits(const Series& series, const Samples& photos, Composition& result) {
  Judge judge(series, photos, result);
  for (const Limit& limit : series.rules.limits) result.limits.push_back(judge.judged(limit));
  result.doubts.assign(judge.doubts.begin(), judge.doubts.end());
  result.verdict = worst(result.limits);
}

}  // namespace velours
