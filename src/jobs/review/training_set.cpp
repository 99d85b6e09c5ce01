#include "jobs/review/training_set.hpp"

#include <fmt/format.h>

#include <fstream>

#include "base/about.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "jobs/moved_crops.hpp"
#include "jobs/review/labelled_photos.hpp"
#include "jobs/review/reviewed_job.hpp"

namespace velours {
namespace {

/// Beside the labels, since labelling tools drop what they do not know. It has no extension, so that nothing takes it
/// for more labels.
constexpr const char* marker_name = ".velours-training-set";

}  // namespace

bool job::is_unfit_training_set(const std::filesystem::path& labels, const Names& files) {
  std::error_code counts_as_file;
  const std::filesystem::path folder = is_directory(labels, counts_as_file) ? labels : labels.parent_path();
  const Json marker = Json::parse(std::ifstream(folder / marker_name), nullptr, /*allow_exceptions=*/false);
  return marker.contains("files") && (marker["files"] != Json(files) || marker.value("partly_checked", Json()) == true);
}

LabelledFolder export_training_set(const std::filesystem::path& job_folder, const std::filesystem::path& folder) {
  job::ReviewedJob job(job_folder);
  job::expect_no_moved_crops(job_folder, job.record());
  const std::shared_ptr<const AuditLabels> audit = job.read_audit();
  job::LabelledPhotos written(folder, job.objects().outputs.at(job.objects().source));
  std::set<std::string> checksums;
  std::size_t only_corrected = 0;
  for (const PhotoFile& file : job.record().photos("done")) {
    job::ReviewedJob::Shot shot = job.shot_of(file);
    about(file.name, [&] {
      const labels::LabelledPhoto* listed = audit ? audit->find(shot.info) : nullptr;
      const bool is_corrected = shot.info.review && !shot.info.review->corrections.empty();
      if ((listed == nullptr && !is_corrected) || !checksums.insert(shot.checksum).second) return;
      const Photo photo = job.reopen(shot);
      if (listed != nullptr) shot.instances = audit->instances(*listed, photo, *shot.info.review, shot.instances);
      only_corrected += listed == nullptr ? 1 : 0;
      written.add(photo, shot.checksum, shot.instances);
    });
  }
  if (checksums.empty())
    throw Error(job_folder.string() + ": no photo has a correction, or labels that the latest run had under `audit`");

  const Names files = job::files_in(job.record().recipe());
  job::ReviewFile(job_folder).mark_exported({checksums.begin(), checksums.end()}, files);
  LabelledFolder done = written.commit();
  written.folder().write(marker_name, json_text({{"files", files}, {"partly_checked", only_corrected > 0}}) + "\n");
  if (only_corrected > 0)
    done.remarks.push_back(fmt::format("Only corrected, so their other objects are still the model's: {}.",
                                       counted(only_corrected, "photo")));
  done.remarks.emplace_back(
      "For any other model than the job's present one, these photos no longer count as an audit or an evaluation.");
  return done;
}

}  // namespace velours
