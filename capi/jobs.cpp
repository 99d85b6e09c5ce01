#include "handles.hpp"
#include "jobs/evaluation/files.hpp"
#include "jobs/status.hpp"

using namespace velours;
using namespace velours::capi;

static_assert(static_cast<int>(JobState::stopped) == VELOURS_JOB_STOPPED &&
              static_cast<int>(JobState::finished) == VELOURS_JOB_FINISHED);

struct velours_job : Handle {
  explicit velours_job(JobStatus held)
      : status(std::move(held)),
        summaries(status.summaries),
        view{static_cast<int32_t>(status.state), status.total, view_of(status.lot, arena), &summaries,
             arena.keep(job::status_json(status))} {}

  const JobStatus status;
  const velours_results summaries;
  Arena arena;
  const velours_job_view view;
};

namespace {

JobOptions for_job(const velours_options* options) {
  return options == nullptr ? JobOptions() : need(options, "options").job;
}

void give_finished(JobStatus status, velours_job** job) {
  if (status.state != JobState::finished) throw Cancelled("the job was cancelled; its finished photos are kept");
  if (const auto& lacks = status.summaries.undelivered; !lacks.empty()) throw Error(lacks.front());
  if (job != nullptr) give(job, [&] { return std::move(status); });
}

}  // namespace

velours_status velours_job_run(const velours_pipeline* pipeline, const char* const* files_or_folders, size_t count,
                               const char* folder, const velours_options* options, velours_job** job) {
  return guarded([&] {
    const Pipeline& checked = need(pipeline, "pipeline").pipeline;
    const JobOptions own = for_job(options);
    const std::string out = text(folder, "folder");
    const auto places = paths(files_or_folders, count, "files_or_folders");
    give_finished(
        Job(checked, find_photos(places, options == nullptr ? VideoOptions() : options->video), out, own).run(), job);
  });
}

velours_status velours_job_watch(const velours_pipeline* pipeline, const char* const* photo_folders, size_t count,
                                 const char* folder, double refresh_seconds, double grace_seconds,
                                 const velours_options* options, velours_job** job) {
  return guarded([&] {
    WatchOptions watch = options == nullptr ? WatchOptions() : need(options, "options").watch;
    watch.refresh_seconds = refresh_seconds;
    watch.grace_seconds = grace_seconds;
    if (options != nullptr) watch.every_seconds = options->video.every_seconds.value_or(watch.every_seconds);
    JobStatus status = watch_folders(need(pipeline, "pipeline").pipeline, paths(photo_folders, count, "photo_folders"),
                                     text(folder, "folder"), for_job(options), watch);
    if (job != nullptr) give(job, [&] { return std::move(status); });
  });
}

velours_status velours_job_merge(const velours_pipeline* pipeline, const char* const* job_folders, size_t count,
                                 const char* folder, const velours_options* options, velours_job** job) {
  return guarded([&] {
    give_finished(merge_jobs(need(pipeline, "pipeline").pipeline, paths(job_folders, count, "job_folders"),
                             text(folder, "folder"), for_job(options)),
                  job);
  });
}

velours_status velours_job_open(const char* folder, const velours_registry* registry, velours_job** job) {
  return guarded(
      [&] { give(job, [&] { return read_job_status(text(folder, "folder"), registry_or_standard(registry)); }); });
}

velours_status velours_job_read(const velours_job* job, const velours_job_view** view) {
  return guarded([&] { need(view, "view") = &need(job, "job").view; });
}

velours_status velours_evaluate(const char* job_folder, const char* labels, const char* step, double min_score,
                                const char* const* ignore, size_t ignore_count, const char* rest,
                                const char* out_folder, velours_bytes** json) {
  return velours_evaluate_with(job_folder, labels, step, min_score, ignore, ignore_count, rest, out_folder, nullptr,
                               json);
}

velours_status velours_evaluate_with(const char* job_folder, const char* labels, const char* step, double min_score,
                                     const char* const* ignore, size_t ignore_count, const char* rest,
                                     const char* out_folder, const velours_options* options, velours_bytes** json) {
  return guarded([&] {
    const EvaluationOptions more = options == nullptr ? EvaluationOptions() : need(options, "options").evaluation;
    const EvaluationOptions all{text_or_empty(step),
                                min_score,
                                texts(ignore, ignore_count, "ignore"),
                                text_or_empty(rest),
                                text_or_empty(out_folder),
                                more.crowds,
                                more.class_map};
    give(json, [&] {
      return evaluation::evaluation_json(evaluate_job(text(job_folder, "job_folder"), text(labels, "labels"), all));
    });
  });
}
