#include "jobs/watch/headline.hpp"

#include <absl/time/clock.h>

#include "base/name_order.hpp"

namespace velours::watch {

Headline::Headline(job::Runner& runner, Inbox& inbox, const Closer& closer, absl::Duration grace)
    : runner_(runner), inbox_(inbox), closer_(closer), grace_(grace) {
  if (const auto latest = job::Filing(runner.record()).latest_before(timing::to_time(absl::Now() + grace)))
    moments_.insert(timing::to_moment(*latest));
}

void Headline::hear(const Heard& heard, bool replaces_a_result) {
  const auto& [photo, info, moment] = heard;
  const bool is_adrift = photo->failure && !info.time;
  if (!is_adrift || moments_.empty()) moments_.insert(moment);
  must_begin_anew_ |= replaces_a_result;
  if (!is_adrift && !is_its_own(moment)) return;
  must_begin_anew_ |= !lot_ || (!photo->failure && !note(info, moment));
  if (!must_begin_anew_)
    waiting_.push_back({photo->file, photo->contents(), photo->failure, info.time, info.time_doubt});
}

bool Headline::note(const PhotoInfo& photo, absl::Time moment) {
  const Time time = timing::to_time(moment);
  span_ = span_ ? TimeSpan{std::min(span_->start, time), std::max(span_->end, time)} : TimeSpan{time, time};
  // As in a batch, the undated come last, and names decide between equals.
  const std::pair own(photo.time.value_or(Time::max()), photo.name);
  const auto earlier = std::exchange(latest_by_camera_.try_emplace(photo.camera, own).first->second, own);
  return earlier.first != own.first ? earlier.first < own.first : !comes_before(own.second, earlier.second);
}

void Headline::let_go() {
  lot_.reset();
  waiting_.clear();
  has_news_ = false;
  must_begin_anew_ = true;
}

/// Outside every lot, it is the part of that day which lies between the same two lots.
Period Headline::period_for(absl::Time moment) const {
  const timing::Calendar& calendar = closer_.timetable().calendar;
  if (std::optional<Period> period = period_at(moment, calendar)) return *period;
  const absl::CivilDay day = absl::ToCivilDay(moment, calendar.zone());
  const std::string date = absl::FormatCivilTime(day);
  Period between{date + ", outside any lot",
                 {},
                 absl::FromCivil(day, calendar.zone()),
                 absl::FromCivil(day + 1, calendar.zone()),
                 date};
  const auto next = std::ranges::upper_bound(calendar.lots(), moment, {}, &timing::Period::start);
  if (next != calendar.lots().end()) between.end = std::min(between.end, next->start);
  if (next != calendar.lots().begin()) between.start = std::max(between.start, std::prev(next)->end);
  return between;
}

bool Headline::is_its_own(absl::Time moment) const {
  if (!period_) return false;
  const Period its = period_for(moment);
  return its.name == period_->name && its.start == period_->start;
}

/// That of the latest photo, but a camera whose clock is ahead does not take the others into tomorrow.
std::optional<Period> Headline::present_period() {
  const auto ahead = moments_.upper_bound(absl::Now() + grace_);
  const bool are_all_ahead = ahead == moments_.begin();
  if (!are_all_ahead) moments_.erase(moments_.begin(), std::prev(ahead));
  const std::span<const timing::Period> lots = closer_.timetable().calendar.lots();
  if (!lots.empty() && lots.back().end == absl::InfiniteFuture()) return period_for(lots.back().start);
  if (moments_.empty()) return std::nullopt;
  return period_for(are_all_ahead ? *moments_.rbegin() : *moments_.begin());
}

void Headline::prepare() {
  std::optional<Period> present = present_period();
  const bool is_the_same = present && period_
                               ? present->name == period_->name && present->start == period_->start &&
                                     present->end == period_->end && present->facts().fields == period_->facts().fields
                               : !present && !period_;
  period_ = std::move(present);
  // One that is still catching up goes on, or a steady flow of changes would keep it from ever showing.
  if (!is_the_same || (must_begin_anew_ && !is_behind())) begin();
}

void Headline::begin() {
  let_go();
  latest_by_camera_.clear();
  span_.reset();
  Period whole = period_.value_or(Period());
  if (period_) {
    inbox_.recall(job::Filing(runner_.record()).departed_and_filed(whole.span()), runner_.record());
    const std::vector<Arrival*> all = inbox_.all();
    place_photos(all, closer_.timetable());
    const auto is_in = [&](std::optional<Time> moment) {
      return moment >= whole.span().start && moment < whole.span().end && is_its_own(timing::to_moment(*moment));
    };
    std::ranges::copy_if(all, std::back_inserter(whole.photos), [&](const Arrival* photo) {
      return photo->has_result && (is_in(photo->placing.moment) || is_in(photo->placing.next_moment));
    });
  }
  const std::vector<job::Listed> photos = each_once(whole);
  for (const auto& [listed, time, doubt] : runner_.in_time_order(photos)) {
    const Arrival& photo = *inbox_.find(*listed->file);
    waiting_.push_back({photo.file, photo.contents(), photo.failure, time, doubt});
    if (!photo.failure) note(runner_.locate(photo.file, photo.entry), timing::to_moment(photo.placing.moment.value()));
  }
  runner_.record().forget_claims();
  runner_.in_lot(lot_, [&] {
    runner_.session().begin_lot({.is_open = true,
                                 .expected_cameras = period_ ? closer_.expected_cameras(whole) : Names(),
                                 .open_period = whole.name,
                                 .facts = period_ ? whole.facts() : PeriodFacts()});
  });
  must_begin_anew_ = false;
  has_news_ = true;
}

void Headline::feed(absl::Time deadline) {
  const auto feed_one = [&](const Waiting& photo) {
    const auto file = photo.failure ? photo.file : present_file(runner_.record(), photo.file, photo.checksum);
    if (!file) return begin_anew();
    const job::Listed listed{&*file, {}, !photo.failure, photo.failure};
    runner_.replay({&listed, photo.time, photo.doubt});
    has_news_ = true;
  };
  runner_.in_lot(lot_, [&] {
    runner_.quietly([&] {
      for (; !waiting_.empty() && absl::Now() < deadline; waiting_.pop_front()) feed_one(waiting_.front());
    });
  });
}

bool Headline::summarise() {
  if (!std::exchange(has_news_, false)) return false;
  runner_.in_lot(lot_, [&] { summaries_ = runner_.finish_so_far(); });
  return true;
}

std::optional<PhotoFile> present_file(const job::Record& record, const PhotoFile& file, const std::string& checksum) {
  if (record.version(file).checksum == checksum) return file;
  const std::vector<PhotoFile> others = record.photos_with(checksum, file.name);
  return others.empty() ? std::nullopt : std::optional(others.front());
}

}  // namespace velours::watch
