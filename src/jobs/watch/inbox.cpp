#include "jobs/watch/inbox.hpp"

#include <absl/time/clock.h>

#include "base/files.hpp"
#include "base/name_order.hpp"
#include "base/text.hpp"

namespace velours::watch {
namespace {

using State = Arrival::State;

constexpr absl::Duration settling = absl::Seconds(1);

}  // namespace

void Arrival::take_as_news() {
  came = landed;
  file_date = stamp.empty() ? landed : absl::FromUnixSeconds(written_second_in(stamp));
}

void Arrival::settle(std::optional<std::string> reason, job::Record::Entry known) {
  state = State::settled;
  has_result = true;
  failure = std::move(reason);
  entry = std::move(known);
  if (entry.file_time) file_date = timing::to_moment(*entry.file_time);
}

Inbox::Inbox(std::span<const std::filesystem::path> folders, absl::Duration grace)
    : folders_(folders.begin(), folders.end()), grace_(grace) {
  if (folders.empty()) throw Error("there is no folder to watch");
  for (const std::filesystem::path& folder : folders) {
    std::error_code counts_as_absent;
    if (!is_directory(folder, counts_as_absent))
      throw Error(in_quotes(folder.string()) + " is not a folder, and only folders can be watched");
  }
}

void Inbox::recall_departed(const job::Record& record) {
  for (const PhotoFile& file : record.photos("unlisted")) recall(file, record);
}

void Inbox::recall(const PhotoFile& departed, const job::Record& record) {
  const job::Record::Entry entry = record.entry(departed);
  const std::string failure = entry.is_discarded ? job::Record::why_lost : record.failure(departed);
  if (entry.version.checksum.empty() && failure.empty()) return;
  Arrival photo{.file = departed, .stamp = entry.version.stamp, .landed = scanned_, .is_present = false};
  photo.take_as_news();
  photo.settle(failure.empty() ? std::nullopt : std::optional(failure), entry);
  photo.came = absl::InfinitePast();
  arrivals_.try_emplace(departed.path, std::move(photo));
}

bool Inbox::scan(job::Runner& runner) {
  const absl::Time start = absl::Now();
  std::vector<PhotoFile> found = find_photos(folders_);
  std::vector<Arrival*> seen;
  bool has_news = false;
  for (PhotoFile& file : found) {
    if (runner.session().folder()->is_step_output(file.path)) continue;
    const auto [place, is_new] = arrivals_.try_emplace(file.path);
    place->second.file = std::move(file);
    has_news |= see(*seen.emplace_back(&place->second), is_new, start, runner);
  }

  scanned_ = start;
  first_scanned_ = std::min(first_scanned_, start);
  const std::vector<Arrival*> before = std::exchange(present_, std::move(seen));
  for (Arrival* photo : before) photo->is_present = false;
  for (Arrival* photo : present_) photo->is_present = true;
  for (Arrival* photo : before) {
    if (photo->is_present) continue;
    has_news = true;
    if (photo->state != State::settled) see_off(*photo, runner);
  }
  return has_news;
}

/// One that was done can be touched on its way out.
void Inbox::see_off(Arrival& photo, job::Runner& runner) {
  if (photo.has_result) return photo.settle(photo.failure, photo.entry);
  if (!runner.record().version(photo.file).checksum.empty()) return photo.settle({}, runner.record().entry(photo.file));
  if (photo.state == State::ready)
    runner.log(LogLevel::warning,
               photo.file.name + ": it was moved or deleted before the watch got to it, and is not counted");
  const PhotoFile file = photo.file;
  forget(photo);
  if (runner.record().entry(file).is_discarded) recall(file, runner.record());
}

bool Inbox::see(Arrival& photo, bool is_new, absl::Time now, job::Runner& runner) {
  bool has_news = !photo.is_present;
  if (std::string stamp = stamp_of(photo.file.path); is_new || stamp != photo.stamp) {
    has_news |= photo.state == State::settled;
    if (is_new || photo.state == State::settled) photo.landed = now;
    photo.stamp = std::move(stamp);
    photo.changed = absl::Now();
    photo.state = State::landing;
    photo.shortages = 0;
    if (is_new) photo.take_as_news();
    // One that an earlier run did need not stand still first.
    if (!is_new || photo.stamp.empty() || runner.record().version(photo.file).stamp != photo.stamp) return has_news;
  } else if (photo.state != State::landing || now - photo.changed < settling) {
    return has_news;
  }
  photo.state = State::ready;
  const auto has_left = [&](const std::string& path) {
    return !arrivals_.contains(path) || (!arrivals_.at(path).is_present && stamp_of(path).empty());
  };
  if (const auto former = runner.follow_move(photo.file, has_left)) arrivals_.erase(*former);
  if (!runner.look_up(photo.file).done) return has_news;
  photo.settle({}, runner.record().entry(photo.file));
  return true;
}

std::vector<Arrival*> Inbox::all() {
  if (arrivals_.size() == present_.size()) return present_;
  std::vector<Arrival*> photos;
  photos.reserve(arrivals_.size());
  for (auto& [path, photo] : arrivals_) photos.push_back(&photo);
  std::ranges::stable_sort(photos, comes_before,
                           [](const Arrival* photo) -> const std::string& { return photo->file.name; });
  return photos;
}

std::vector<Arrival*> Inbox::due() const {
  std::vector<Arrival*> photos;
  std::ranges::copy_if(present_, std::back_inserter(photos), [&](const Arrival* photo) {
    return photo->state == State::ready || (photo->state == State::unreadable && !may_wait(*photo));
  });
  std::ranges::stable_sort(photos, {}, [](const Arrival* photo) { return std::pair(photo->shortages, photo->landed); });
  return photos;
}

absl::Time Inbox::oldest_waiting() const {
  absl::Time oldest = absl::InfiniteFuture();
  for (const Arrival* photo : present_) {
    const bool is_restless = photo->state != State::ready && photo->changed - photo->landed > grace_;
    if (photo->state != State::settled && !is_restless) oldest = std::min(oldest, photo->landed);
  }
  return oldest;
}

}  // namespace velours::watch
