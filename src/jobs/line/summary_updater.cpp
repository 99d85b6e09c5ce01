#include "base/name_order.hpp"
#include "jobs/batch.hpp"
#include "jobs/line/job_reader.hpp"
#include "velours/line.hpp"

namespace velours {

bool SummaryUpdater::update() {
  std::string yaml;
  {
    job::JobReader job(folder_);
    if (!job.live().is_null() || !job.lacks_review() || job::FolderLock::is_held(folder_) ||
        !job.record.photos("waiting").empty())
      return false;
    yaml = job.record.recall(job::Record::pipeline);
  }
  if (yaml.empty()) throw Error("an earlier Velours made this job, and did not keep its pipeline");
  if (!pipeline_ || yaml != yaml_) {
    pipeline_.reset();
    pipeline_.emplace(parse_pipeline(yaml, "the job's pipeline"), standard_registry());
    yaml_ = yaml;
  }

  job::Runner runner(*pipeline_, folder_, {.device = "cpu"});
  // A run may have come and gone while the models were loading.
  if (job::JobReader job(folder_); !job.live().is_null() || job.record.recall(job::Record::pipeline) != yaml)
    return false;
  runner.open_record();
  job::Record& record = runner.record();
  const std::string device = record.status().device;
  std::vector<PhotoFile> files = record.photos("done");
  std::set<std::filesystem::path> failed;
  for (const PhotoFile& file : record.photos("failed")) failed.insert(files.emplace_back(file).path);
  if (!record.photos("waiting").empty()) return false;
  std::ranges::stable_sort(files, comes_before, &PhotoFile::name);
  std::vector<job::Listed> photos;
  photos.reserve(files.size());
  for (const PhotoFile& file : files) {
    const bool is_done = !failed.contains(file.path);
    photos.push_back(
        {&file, record.version(file).stamp, is_done, is_done ? std::nullopt : std::optional(record.failure(file))});
  }
  job::Batch(runner, std::move(photos)).complete([&] { record.set_device(device); });
  return true;
}

}  // namespace velours
