#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "io/sources/names.hpp"
#include "jobs/batch.hpp"
#include "jobs/moved_crops.hpp"

namespace velours {
namespace job {
namespace {

namespace fs = std::filesystem;

/// The folder that a job's names start from.
std::string root_of(const std::vector<PhotoFile>& photos) {
  std::map<std::string, std::size_t> votes;  // a photo that was reached through a link tells nothing
  for (const PhotoFile& photo : photos) {
    const std::string& path = photo.path.native();
    if (path.ends_with(photo.name)) ++votes[path.substr(0, path.size() - photo.name.size())];
  }
  return votes.empty() ? "" : std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
}

/// Pruning leaves one lost photo in the record, whose path is a description.
bool stands_for_pruned_photos(const PhotoFile& file) { return !file.path.has_parent_path(); }

/// The photos of several jobs, each once.
class Union {
 public:
  Union(std::span<const fs::path> jobs, const Pipeline& pipeline) : jobs_(jobs), registry_(pipeline.registry()) {
    const Recipe recipe = recipe_of(pipeline);
    for (std::size_t job = 0; job < jobs.size(); ++job) add_job(job, recipe);
    for (const Origin& photo : not_done_) {
      if (!is_done_as_a_copy(photo)) sources_.try_emplace(photo.file.path, photo);
    }
    for (const auto& [path, source] : sources_) findings_.photos.push_back(source.file);
    files_ = std::move(findings_).named();
    for (PhotoFile& file : files_) {
      if (stands_for_pruned_photos(file)) file.name = file.path;
    }
  }

  [[nodiscard]] std::vector<Listed> listed(const Record& merged) const {
    std::vector<Listed> photos;
    photos.reserve(files_.size());
    for (const PhotoFile& file : files_) {
      const Origin& source = sources_.at(file.path);
      const bool is_there = !source.failure && merged.version(file).checksum == source.version.checksum;
      photos.push_back({&file, source.version.stamp, is_there, source.failure});
    }
    return photos;
  }

  void copy_results(Runner& runner, Batch& batch) const {
    std::vector<std::vector<Listed*>> by_job(jobs_.size());
    for (Listed& photo : batch.photos) {
      if (photo.is_to_do()) by_job[sources_.at(photo.file->path).job].push_back(&photo);
    }
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
      const Record record(jobs_[job], registry_, Record::Mode::read);
      constexpr std::size_t at_a_time = 256;
      for (std::span rest(by_job[job]); !rest.empty() && !runner.is_cancelled();) {
        const auto some = rest.first(std::min(at_a_time, rest.size()));
        rest = rest.subspan(some.size());
        std::vector<StoredResult> stored_results(some.size());
        std::ranges::transform(some, stored_results.begin(),
                               [&](const Listed* photo) { return sources_.at(photo->file->path).result_in(record); });
        batch.settle(some, stored_results, {});
      }
      // They keep the whole from passing, as they would their own job.
      for (PhotoFile file : record.departed()) {
        StoredResult result = record.stored_result(file);
        if (done_contents_.contains(result.version.checksum)) continue;
        file.path = result.path = former_path(file.path, result.version.checksum);
        runner.record().store_departed(file, result);
      }
    }
    runner.record().replace_usage(usage_);
    runner.record().set_device(fmt::to_string(fmt::join(devices_, ", ")));
  }

 private:
  struct Origin {
    std::size_t job = 0;
    PhotoFile file;
    PhotoFile own;  ///< As its job knows it.
    Version version = {};
    std::string camera_time = {};
    std::optional<std::string> failure = {};

    [[nodiscard]] StoredResult result_in(const Record& record) const {
      StoredResult result = record.stored_result(own);
      result.path = file.path;
      return result;
    }
  };

  void add_job(std::size_t job, const Recipe& recipe) {
    const JobStatus status = read_job_status(jobs_[job], registry_);
    const Record record(jobs_[job], registry_, Record::Mode::read);
    if (const Recipe own = record.recipe(); !own.empty() && own != recipe) {
      throw Error(fmt::format("{}: it was made with another {} than this pipeline's; run it again with --restart",
                              jobs_[job].string(), differences(own, recipe)));
    }
    expect_no_moved_crops(jobs_[job], record);
    devices_.insert(status.device);
    for (const auto& [step, used] : status.usage) {
      usage_[step] = {usage_[step].seconds + used.seconds,
                      std::max(usage_[step].peak_memory_bytes, used.peak_memory_bytes)};
    }
    for (const PhotoFile& file : record.lost()) {
      not_done_.push_back({job, {file.path, file.path}, file, record.entry(file).version, {}, Record::why_lost});
      if (!stands_for_pruned_photos(file)) findings_.widen_root(file.path.parent_path().native() + "/");
    }
    // In the order in which a running job moves them, so that none slips through.
    for (const std::string_view state : {"waiting", "failed", "done"}) {
      std::vector<PhotoFile> photos = record.photos(state);
      const std::string root = root_of(photos);
      if (!photos.empty()) findings_.widen_root(root);
      for (PhotoFile& file : photos) {
        const PhotoFile own = file;
        file.name.insert(0, root);
        if (state == "done") {
          const Record::Entry entry = record.entry(file);
          add_done({job, file, own, entry.version, entry.capture.camera_time});
        } else {
          const std::string reason =
              state == "failed" ? record.failure(file) : "its job has not got to it: " + jobs_[job].string();
          not_done_.push_back({job, file, own, {}, {}, reason});
        }
      }
    }
  }

  /// Jobs that have a photo in common at different paths are attempts on copies of one folder.
  [[nodiscard]] bool is_done_as_a_copy(const Origin& photo) const {
    if (copies_.contains(photo.file.path) || done_contents_.contains(photo.version.checksum)) return true;
    const auto others = twin_jobs_.find(photo.job);
    return others != twin_jobs_.end() && std::ranges::any_of(others->second, [&](std::size_t other) {
             return done_names_.contains({other, photo.own.name});
           });
  }

  void add_done(Origin photo) {
    done_names_.emplace(photo.job, photo.own.name);
    done_contents_.insert(photo.version.checksum);
    if (const auto known = sources_.find(photo.file.path); known != sources_.end()) {
      if (known->second.version.checksum == photo.version.checksum) return;
      const std::string& other_time = known->second.camera_time;
      if (!other_time.empty() && !photo.camera_time.empty() && other_time != photo.camera_time) {
        photo.file.path = former_path(photo.file.path, photo.version.checksum);
        return add_done(std::move(photo));
      }
      throw Error(
          fmt::format("{} and {} did different photos at {}; if it has changed, run the older job again, and if they "
                      "are two photos, give each machine's a folder of its own name",
                      jobs_[known->second.job].string(), jobs_[photo.job].string(), photo.file.path.string()));
    }
    // A scheduler may have copied it to another place for each attempt.
    const std::string contents = photo.version.checksum + photo.file.path.filename().string();
    const std::size_t first = first_job_with_.try_emplace(contents, photo.job).first->second;
    if (first == photo.job) {
      sources_.emplace(photo.file.path, photo);
      return;
    }
    copies_.insert(photo.file.path);
    twin_jobs_[first].insert(photo.job);
    twin_jobs_[photo.job].insert(first);
  }

  std::span<const fs::path> jobs_;
  const Registry& registry_;
  std::map<std::string, Origin> sources_;  // by path
  std::map<std::string, std::size_t> first_job_with_;
  std::vector<Origin> not_done_;
  std::set<std::string> done_contents_;
  std::set<std::string> copies_;
  std::map<std::size_t, std::set<std::size_t>> twin_jobs_;
  std::set<std::pair<std::size_t, std::string>> done_names_;
  sources::Findings findings_;
  std::vector<PhotoFile> files_;
  Usage usage_;
  std::set<std::string> devices_;
};

}  // namespace
}  // namespace job

JobStatus merge_jobs(const Pipeline& pipeline, std::span<const std::filesystem::path> jobs,
                     const std::filesystem::path& folder, JobOptions options) {
  std::vector<std::filesystem::path> distinct;
  std::set<std::filesystem::path> seen;
  for (const std::filesystem::path& job : jobs) {
    std::error_code counts_as_another;
    if (equivalent(job, folder, counts_as_another)) {
      throw Error(folder.string() + ": this is one of the jobs to merge; choose another folder for the result");
    }
    if (seen.insert(weakly_canonical(job, counts_as_another)).second) distinct.push_back(job);
  }
  if (distinct.empty()) throw Error("there are no jobs to merge");
  const job::Union all(distinct, pipeline);

  options.device = "cpu";
  job::Runner runner(pipeline, folder, std::move(options));
  for (const std::filesystem::path& job : distinct) {
    const job::ReviewFile::Contents review = job::ReviewFile::read(job);
    if (!review.corrections.empty() || !review.draws.empty() || !review.rounds.empty() || !review.exported.empty())
      job::ReviewFile(folder).merge(job);
  }
  runner.open_record();
  job::Batch batch(runner, all.listed(runner.record()));
  return batch.complete([&] { all.copy_results(runner, batch); });
}

}  // namespace velours
