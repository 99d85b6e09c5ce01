#include <fmt/format.h>

#include "base/text.hpp"
#include "jobs/review/active_learning.hpp"
#include "jobs/review/reviewed_job.hpp"
#include "jobs/review/training_set.hpp"

namespace velours {

LabelledFolder pick_photos(const std::filesystem::path& job_folder, std::size_t photos,
                           const std::filesystem::path& folder) {
  if (photos == 0) throw Error("pick at least one photo");
  job::ReviewedJob job(job_folder);
  job::LabelledPhotos written(folder, job.objects().outputs.at(job.objects().source));
  const std::set<std::string> drawn = job.review().drawn();
  const std::map<std::string, PhotoFile> distinct = job.distinct_photos();

  job::PhotoPicker picker;
  std::vector<PhotoFile> candidates;
  for (const auto& [checksum, file] : distinct) {
    const job::ReviewedJob::Shot shot = job.shot_of(file);
    picker.add(shot.instances, shot.signature ? &*shot.signature : nullptr,
               drawn.contains(checksum) || job.review().exported.contains(checksum));
    candidates.push_back(file);
  }
  std::vector<PhotoFile> picked;
  for (const std::size_t place : std::move(picker).pick(photos)) picked.push_back(candidates[place]);
  if (picked.empty()) throw Error(job_folder.string() + ": every photo has been picked, audited or exported already");

  const Names checksums = job.write(picked, written);
  LabelledFolder done = job::commit_training_set(job, written, checksums, /*can_measure=*/false);
  if (picked.size() < photos) done.remarks.push_back(fmt::format("Photos that were left to pick: {}.", picked.size()));
  return done;
}

}  // namespace velours
