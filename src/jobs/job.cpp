#include "velours/job.hpp"

#include <set>

#include "base/frame_name.hpp"
#include "base/name_order.hpp"
#include "base/text.hpp"
#include "jobs/batch.hpp"
#include "jobs/worker_messages.hpp"

namespace velours {
namespace job {
namespace {

class BatchDispatch : public Dispatch {
 public:
  BatchDispatch(Runner& runner, Batch& batch) : runner_(runner), batch_(batch), unordered_(batch.photos) {}

  std::string next_order(std::size_t photos) override {
    if (photos == 0) throw Error("an order needs at least one photo");
    WorkRequest order;
    for (; !unordered_.empty() && order.size() < photos; unordered_ = unordered_.subspan(1)) {
      Listed& photo = unordered_.front();
      if (!photo.is_to_do()) continue;
      order.push_back(*photo.file);
      unanswered_[photo.file->path.native()] = &photo;
    }
    return order.empty() ? "" : pack(order);
  }

  void deliver(std::string_view bytes) override {
    WorkReply answer = unpack_reply(bytes);
    if (answer.recipe != runner_.recipe) {
      throw Error("a worker has another " + differences(answer.recipe, runner_.recipe) +
                  " than the job; give every machine the same files");
    }
    std::vector<Listed*> settled;
    std::vector<StoredResult> news;
    for (StoredResult& result : answer.stored_results) {
      const auto awaited = unanswered_.extract(result.path);
      if (awaited.empty()) continue;
      // Such a worker is through with its orders at once, and would fail most of the lot.
      if (result.failure && result.version.stamp.empty() && PhotoReader::is_at_hand(*awaited.mapped()->file)) {
        throw Error("a worker cannot find " + result.path + "; give every machine the photos at the same path");
      }
      settled.push_back(awaited.mapped());
      news.push_back(std::move(result));
    }
    if (news.empty()) return;
    for (const MemoryMove& move : answer.moves) runner_.note_and_log(move);
    runner_.record().set_device(answer.device);
    batch_.settle(settled, news, answer.usage);
  }

 private:
  Runner& runner_;
  Batch& batch_;
  std::span<Listed> unordered_;
  std::map<std::string_view, Listed*> unanswered_;
};

/// Which frames the motion picks depends on where a video ends, and an earlier run may have had `--every`.
void keep_finished_frames(Runner& runner, std::vector<PhotoFile>& files) {
  std::map<std::string, PhotoFile> videos;  // by path, each with one of its picked frames
  for (const PhotoFile& file : files) {
    if (file.is_picked) videos.try_emplace(FrameName::of(file.path.native()).value().video, file);
  }
  if (videos.empty()) return;
  std::set<std::filesystem::path> listed;
  for (const PhotoFile& file : files) listed.insert(file.path);
  const std::size_t count = files.size();
  std::vector<PhotoFile> earlier = runner.record().photos("done");
  std::ranges::move(runner.record().departed(), std::back_inserter(earlier));
  for (PhotoFile& file : earlier) {
    const std::optional<FrameName> frame = FrameName::of(file.path.native());
    const auto video = frame ? videos.find(frame->video) : videos.end();
    if (video == videos.end() || listed.contains(file.path) || !runner.look_up(file).done) continue;
    const FrameName picked = FrameName::of(video->second.name).value();
    file.name = FrameName{picked.video, frame->offset}.text();
    file.time = video->second.time ? std::optional(*video->second.time - picked.offset + frame->offset) : std::nullopt;
    files.push_back(std::move(file));
  }
  if (files.size() > count) std::ranges::stable_sort(files, comes_before, &PhotoFile::name);
}

/// Each file once, with what the record has of it. False if cancelled.
bool list_photos(Runner& runner, const std::vector<PhotoFile>& files, std::vector<Listed>& photos) {
  std::set<std::string_view> paths;
  photos.reserve(files.size());
  for (const PhotoFile& file : files) {
    if (paths.insert(file.path.native()).second) photos.push_back({&file, {}});
  }
  bool is_cancelled = false;
  runner.record().transaction([&] {
    for (Listed& photo : photos) {
      // Asking a server about each photo takes its time.
      is_cancelled = is_url(photo.file->path.native()) && runner.is_cancelled();
      if (is_cancelled) return;
      runner.follow_move(*photo.file, [&](const std::string& path) { return !paths.contains(path); });
      photo = runner.look_up(*photo.file);
    }
  });
  return !is_cancelled;
}

}  // namespace
}  // namespace job

Job::Job(Pipeline pipeline, std::vector<PhotoFile> photos, std::filesystem::path folder, JobOptions options)
    : pipeline_(std::move(pipeline)),
      photos_(std::move(photos)),
      folder_(std::move(folder)),
      options_(std::move(options)) {
  if (photos_.empty()) throw Error("there are no photos to work on");
  if (folder_.empty()) throw Error("a job needs a folder");
  job::expect_replayable(pipeline_);
}

JobStatus Job::run() {
  job::Runner runner(pipeline_, folder_, options_);
  std::erase_if(photos_, [&](const PhotoFile& photo) { return runner.session().folder()->is_step_output(photo.path); });
  if (photos_.empty()) throw Error(folder_.string() + ": the only photos given are this job's own output");
  runner.open_record();
  job::keep_finished_frames(runner, photos_);

  job::Batch batch(runner, {});
  if (!job::list_photos(runner, photos_, batch.photos)) {
    JobStatus status = runner.record().status();
    status.state = JobState::stopped;
    return status;
  }
  if (!options_.scheduler) return batch.complete();
  job::BatchDispatch dispatch(runner, batch);
  return batch.complete([&] { options_.scheduler(dispatch); });
}

}  // namespace velours
