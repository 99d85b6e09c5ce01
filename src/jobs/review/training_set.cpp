#include "jobs/review/training_set.hpp"

#include <fmt/format.h>

#include <fstream>

#include "base/about.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "jobs/moved_crops.hpp"
#include "jobs/review/reviewed_job.hpp"

namespace velours {
namespace {

/// Beside the labels, since labelling tools drop what they do not know. It has no extension, so that nothing takes it
/// for more labels. The trainer reads it too.
constexpr const char* marker_name = ".velours-training-set";

}  // namespace

bool job::is_unfit_training_set(const std::filesystem::path& labels, const Names& files) {
  std::error_code counts_as_file;
  const std::filesystem::path folder = is_directory(labels, counts_as_file) ? labels : labels.parent_path();
  const Json marker = Json::parse(std::ifstream(folder / marker_name), nullptr, /*allow_exceptions=*/false);
  return marker.contains("files") && (marker["files"] != Json(files) || marker.value("can_measure", Json()) != true);
}

LabelledFolder job::commit_training_set(const ReviewedJob& job, LabelledPhotos& written, const Names& checksums,
                                        bool can_measure) {
  const Names files = files_in(job.record().recipe());
  ReviewFile(job.folder()).mark_exported(checksums, files);
  LabelledFolder done = written.commit();
  written.folder().write(marker_name, json_text({{"files", files}, {"can_measure", can_measure}}) + "\n");
  return done;
}

LabelledFolder export_training_set(const std::filesystem::path& job_folder, const std::filesystem::path& folder) {
  job::ReviewedJob job(job_folder);
  job::expect_no_moved_crops(job_folder, job.record());
  const std::shared_ptr<const AuditLabels> audit = job.read_audit();
  job::LabelledPhotos written(folder, job.objects().outputs.at(job.objects().source));
  std::set<std::string> checksums;
  std::size_t only_corrected = 0;
  bool are_all_audited = true;
  for (const PhotoFile& file : job.record().photos("done")) {
    job::ReviewedJob::Shot shot = job.shot_of(file);
    about(file.name, [&] {
      const labels::LabelledPhoto* listed = audit ? audit->find(shot.info) : nullptr;
      const bool is_corrected = shot.info.review && !shot.info.review->corrections.empty();
      const bool is_confirmed = shot.info.review && shot.info.review->confirmed;
      const bool is_labelled = listed != nullptr || is_confirmed;
      if ((!is_labelled && !is_corrected) || !checksums.insert(shot.checksum).second) return;
      const Photo photo = job.reopen(shot);
      if (listed != nullptr) shot.instances = audit->instances(*listed, photo, *shot.info.review, shot.instances);
      if (is_confirmed) shot.instances = *shot.info.review->confirmed;
      only_corrected += is_labelled ? 0 : 1;
      are_all_audited = are_all_audited && is_labelled && shot.info.review->is_drawn;
      written.add(photo, shot.checksum, shot.instances);
    });
  }
  if (checksums.empty())
    throw Error(job_folder.string() +
                ": no photo has a correction, a confirmation, or labels that the latest run had under `audit`");

  LabelledFolder done = job::commit_training_set(job, written, {checksums.begin(), checksums.end()}, are_all_audited);
  if (only_corrected > 0)
    done.remarks.push_back(fmt::format("Only corrected, so their other objects are still the model's: {}.",
                                       counted(only_corrected, "photo")));
  done.remarks.emplace_back(
      "For any other model than the job's present one, these photos no longer count as an audit or an evaluation.");
  return done;
}

}  // namespace velours
