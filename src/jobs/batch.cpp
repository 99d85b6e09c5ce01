#include "jobs/batch.hpp"

#include <fmt/format.h>

#include "base/host_memory.hpp"
#include "base/text.hpp"
#include "engine/gpu.hpp"

namespace velours::job {

JobStatus Batch::complete(const std::function<void()>& elsewhere) {
  const std::string remedy =
      fmt::format("; the finished photos are kept, so {} and run the job again",
                  runner_.options.memory.budget_bytes ? "allow it more memory" : "free some memory");
  try {
    return run_to_the_end(elsewhere);
  } catch (const OutOfMemory& error) {
    throw OutOfMemory(std::string(error.what()) + remedy);
  } catch (const std::bad_alloc&) {
    throw OutOfMemory(
        fmt::format("the job needs more memory than the {} that is free{}", bytes_text(free_host_bytes()), remedy));
  }
}

JobStatus Batch::run_to_the_end(const std::function<void()>& elsewhere) {
  progress_ = {.total = photos.size(),
               .to_do = static_cast<std::size_t>(std::ranges::count_if(photos, &Listed::is_to_do))};
  runner_.begin(photos);
  runner_.log(LogLevel::info, fmt::format("{} of {} to do{}", progress_.to_do, counted(progress_.total, "photo"),
                                          elsewhere ? "" : ", on " + runner_.session().device()));
  try {
    report_progress();
    if (elsewhere) elsewhere();
    if (elsewhere && progress_.worked < progress_.to_do && !runner_.is_cancelled()) {
      throw Error(fmt::format("the scheduler left {} undone; run the job again",
                              counted(progress_.to_do - progress_.worked, "photo")));
    }
    while (!get_through()) runner_.session().start_over();
  } catch (...) {
    runner_.write_status_if_possible();
    throw;
  }
  runner_.metrics().undelivered = summaries_.undelivered.size();
  JobStatus status = runner_.write_status();
  status.summaries = std::move(summaries_);  // with those that cannot be stored
  return status;
}

void Batch::settle(std::span<Listed* const> settled, std::span<const StoredResult> stored_results, const Usage& usage) {
  runner_.store(stored_results, usage);
  for (std::size_t i = 0; i < settled.size(); ++i) {
    settled[i]->failure = stored_results[i].failure;
    settled[i]->done = !stored_results[i].failure;
  }
  progress_.worked += settled.size();
  report_progress();
}

/// False if the host's memory ran out, and it is worth beginning again from the record with less in hand. That also
/// mends a summary that was left with half a photo.
bool Batch::get_through() {
  const std::size_t settled = progress_.worked - stored_;
  try {
    if (work_through()) summaries_ = runner_.finish();
    return true;
  } catch (const OutOfGpuMemory&) {
    throw;
  } catch (const OutOfMemory&) {
    if (stored_ == stored_at_shortage_) throw;
  } catch (const std::bad_alloc&) {
    if (stored_ == stored_at_shortage_) throw;
  }
  stored_at_shortage_ = stored_;
  with_prefetch_.fail(stored_);
  progress_.worked = settled + stored_;
  runner_.note_and_log(
      {MemoryMove::Kind::stop_prefetch, {}, "memory is short on the CPU; going on with one photo in memory at a time"});
  return false;
}

/// A photo's time is known only once it is read. So the summaries get each photo while its pixels are at hand, and
/// begin again from the record if that was not in the order of time, or people have had a part in the results. A
/// resumed job then writes what an undisturbed one would. False if cancelled.
bool Batch::work_through() {
  const bool can_summarise_at_once = runner_.reviewer().is_empty() && runner_.is_in_time_order(photos);
  const std::size_t worked_before = progress_.worked;
  Prefetcher prefetcher(photos, runner_.session(), runner_.reader());
  for (Listed& photo : photos) {
    if (runner_.is_cancelled()) return false;
    if (!photo.is_to_do()) {
      if (can_summarise_at_once || photo.failure) runner_.replay(photo);
      continue;
    }
    const Prefetcher::Fetch fetch = prefetcher.take(with_prefetch_.allows(stored_) && !runner_.options.memory.frugal);
    const StoredResult result = work_.run(fetch, prefetcher.upcoming());
    runner_.store({&result, 1}, runner_.session().take_usage());
    photo.done = !result.failure;
    stored_ += photo.done ? 1 : 0;
    ++progress_.worked;
    report_progress();
  }
  if (runner_.is_cancelled()) return false;
  if (!can_summarise_at_once || (progress_.worked > worked_before && !runner_.is_in_time_order(photos))) {
    runner_.redo_lot_in_time_order(photos);
  }
  for (const PhotoFile& file : runner_.record().departed()) runner_.replay_departed(file);
  for (const PhotoFile& file : runner_.record().lost()) runner_.session().add_failure({file.name, Record::why_lost});
  return !runner_.is_cancelled();
}

void Batch::report_progress() const {
  if (runner_.options.on_progress) runner_.options.on_progress(progress_);
}

}  // namespace velours::job
