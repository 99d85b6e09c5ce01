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

Inbox::Inbox(std::vector<std::filesystem::path> folders, absl::Duration grace)
    : folders_(std::move(folders)), grace_(grace) {
  for (const std::filesystem::path& folder : folders_) {
    std::error_code counts_as_absent;
    if (!is_directory(folder, counts_as_absent))
      throw Error(in_quotes(folder.string()) + " is not a folder, and only folders can be watched, or rtsp:// cameras");
  }
}

bool Inbox::recall(std::span<const PhotoFile> departed, const job::Record& record) {
  const std::size_t before = arrivals_.size();
  for (const PhotoFile& file : departed) {
    if (arrivals_.contains(file.path)) continue;
    const job::Record::Entry entry = record.entry(file);
    const std::string failure = entry.is_discarded ? job::Record::why_lost : record.failure(file);
    if (entry.version.checksum.empty() && failure.empty()) continue;
    Arrival photo{.file = file, .stamp = entry.version.stamp, .landed = scanned_, .is_present = false};
    photo.take_as_news();
    photo.settle(failure.empty() ? std::nullopt : std::optional(failure), entry);
    photo.came = absl::InfinitePast();
    arrivals_.emplace(file.path, std::move(photo));
  }
  return arrivals_.size() > before;
}

Inbox::Changes Inbox::scan(job::Runner& runner) {
  const absl::Time start = absl::Now();
  std::vector<PhotoFile> found = folders_.empty() ? std::vector<PhotoFile>() : find_photos(folders_);
  Changes changes;
  std::vector<Arrival*> seen;
  const auto take = [&](PhotoFile& file, bool is_frame) {
    const auto [place, is_new] = arrivals_.try_emplace(file.path);
    place->second.file = std::move(file);
    place->second.is_frame = is_frame;
    see(*seen.emplace_back(&place->second), is_new, start, runner, changes);
  };
  for (PhotoFile& file : found) {
    if (!runner.session().folder()->is_step_output(file.path) && !file.path.native().starts_with(frames_folder_))
      take(file, /*is_frame=*/false);
  }
  // Nobody else writes frames, so a day's worth of them need not be looked at each second.
  for (Arrival* frame : present_) {
    if (!frame->is_frame) continue;
    if (frame->state == State::landing) see(*frame, /*is_new=*/false, start, runner, changes);
    seen.push_back(frame);
  }
  for (PhotoFile& file : std::exchange(unseen_frames_, {})) take(file, /*is_frame=*/true);

  scanned_ = start;
  const bool is_first = std::exchange(first_scanned_, std::min(first_scanned_, start)) == absl::InfiniteFuture();
  const std::vector<Arrival*> before = std::exchange(present_, std::move(seen));
  for (Arrival* photo : before) photo->is_present = false;
  for (Arrival* photo : present_) photo->is_present = true;
  if (is_first) return changes;
  runner.record().transaction([&] {
    for (const Arrival* photo : changes.known) runner.record().enlist(std::array{photo->as_settled()});
    for (Arrival* photo : before) {
      if (photo->is_present) continue;
      runner.record().unlist(photo->file);
      if (photo->state != State::settled) see_off(*photo, runner);
    }
  });
  return changes;
}

/// One that was done can be touched on its way out.
void Inbox::see_off(Arrival& photo, job::Runner& runner) {
  if (photo.has_result) return photo.settle(photo.failure, photo.entry);
  if (!runner.record().version(photo.file).checksum.empty()) return photo.settle({}, runner.record().entry(photo.file));
  if (photo.state == State::ready)
    runner.log(LogLevel::warning,
               photo.file.name + ": it was moved or deleted before the watch got to it, and is not counted");
  const PhotoFile file = photo.file;
  arrivals_.erase(file.path);
  if (runner.record().entry(file).is_discarded) recall({&file, 1}, runner.record());
}

void Inbox::see(Arrival& photo, bool is_new, absl::Time now, job::Runner& runner, Changes& changes) {
  if (std::string stamp = stamp_of(photo.file.path); is_new || stamp != photo.stamp) {
    if (is_new || photo.state == State::settled) photo.landed = now;
    photo.stamp = std::move(stamp);
    photo.changed = absl::Now();
    photo.state = State::landing;
    photo.shortages = 0;
    photo.is_listed = false;
    if (is_new) photo.take_as_news();
    // One that an earlier run did need not stand still first.
    if (!is_new || photo.stamp.empty() || runner.record().version(photo.file).stamp != photo.stamp) return;
  } else if (photo.state != State::landing || now - photo.changed < settling) {
    if (!photo.is_present && photo.state == State::settled) changes.known.push_back(&photo);
    return;
  }
  photo.state = State::ready;
  const auto has_left = [&](const std::string& path) {
    return !arrivals_.contains(path) || (!arrivals_.at(path).is_present && stamp_of(path).empty());
  };
  if (const auto former = runner.follow_move(photo.file, has_left)) {
    arrivals_.erase(*former);
    changes.alters_the_past = true;
  }
  if (!runner.look_up(photo.file).done) return;
  changes.alters_the_past |= photo.failure.has_value();
  photo.settle({}, runner.record().entry(photo.file));
  changes.known.push_back(&photo);
}

void Inbox::find_frames(const std::filesystem::path& folder) {
  frames_folder_ = (folder / "").native();
  if (!stamp_of(folder).empty()) unseen_frames_ = find_photos({&folder, 1});
}

void Inbox::add_frame(PhotoFile file) {
  const auto [place, is_new] = arrivals_.try_emplace(file.path);
  if (!is_new) return;
  Arrival& frame = place->second;
  frame.stamp = stamp_of(file.path);
  frame.file = std::move(file);
  frame.state = State::ready;
  frame.is_frame = true;
  frame.landed = frame.changed = absl::Now();
  frame.take_as_news();
  present_.push_back(&frame);
}

void Inbox::delete_frames(Time end, job::Record& record) {
  const auto stays = [&](const Arrival* photo) {
    const bool is_filed_unreviewed = photo->entry.filed_as && photo->entry.filed_as->empty();
    return !photo->is_frame || !is_filed_unreviewed || photo->entry.placing.moment >= end;
  };
  const auto going = std::ranges::stable_partition(present_, stays);
  if (going.empty()) return;
  OutputFolder folder(frames_folder_);
  record.transaction([&] {
    for (Arrival* frame : going) {
      folder.remove(frame->file.name);
      record.unlist(frame->file);
      frame->is_present = false;
    }
  });
  present_.erase(going.begin(), going.end());
}

Arrival* Inbox::find(const PhotoFile& file) {
  const auto found = arrivals_.find(file.path);
  return found != arrivals_.end() ? &found->second : nullptr;
}

void Inbox::forget_filed() {
  std::erase_if(arrivals_, [](const auto& known) { return !known.second.is_present && known.second.entry.filed_as; });
}

std::vector<Arrival*> Inbox::all() {
  std::vector<Arrival*> photos = present_;
  for (auto& [path, photo] : arrivals_) {
    if (!photo.is_present) photos.push_back(&photo);
  }
  const auto name_of = [](const Arrival* photo) -> const std::string& { return photo->file.name; };
  if (!std::ranges::is_sorted(photos, comes_before, name_of)) std::ranges::stable_sort(photos, comes_before, name_of);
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

bool Inbox::is_awaited(const Arrival& photo) const {
  const bool is_restless = photo.state != State::ready && photo.changed - photo.landed > grace_;
  return photo.state != State::settled && !is_restless;
}

absl::Time Inbox::oldest_waiting() const {
  absl::Time oldest = absl::InfiniteFuture();
  for (const Arrival* photo : present_) {
    if (is_awaited(*photo)) oldest = std::min(oldest, photo->landed);
  }
  return oldest;
}

}  // namespace velours::watch
