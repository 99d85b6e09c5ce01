#include "jobs/review/reviewed_job.hpp"

#include <fmt/format.h>

#include "base/about.hpp"
#include "base/files.hpp"
#include "base/name_order.hpp"
#include "base/table.hpp"
#include "base/text.hpp"
#include "io/checksum.hpp"

namespace velours::job {
namespace {

ReviewedObjects objects_in(const Record& record, const std::filesystem::path& folder) {
  if (auto objects = ReviewedObjects::parse(record.recall(ReviewedObjects::note_key))) return std::move(*objects);
  throw Error(folder.string() + ": the job has no objects to review; if an earlier Velours made it, run it once more");
}

/// The names of the photos that the composition left out as copies or stops. Labelling them would tell nothing.
std::set<std::string> repeats_of(const ReviewedJob& job, const std::string& sub_folder) {
  const std::filesystem::path file = job.folder() / sub_folder / (job.objects().composition() + ".photos.csv");
  std::set<std::string> repeats;
  if (job.objects().compositions.empty() || stamp_of(file).empty()) return repeats;
  std::set<std::string> counting;
  for (const TableRow& row : read_table(with_unix_line_ends(read_file(file, SIZE_MAX)), ','))
    (row[1] == "1" ? repeats : counting).emplace(row[0]);
  std::erase_if(repeats, [&](const std::string& name) { return counting.contains(name); });
  return repeats;
}

}  // namespace

ReviewedJob::ReviewedJob(const std::filesystem::path& folder)
    : folder_(folder),
      registry_(standard_registry()),
      record_(folder, registry_, Record::Mode::read),
      reader_(bit_depth_in(record_.recipe())),
      objects_(objects_in(record_, folder)),
      reviewer_(folder, record_, objects_, record_.recipe(), {}) {}

PhotoFile ReviewedJob::find(const std::string& photo) const {
  if (const std::optional<PhotoFile> known = record_.done_photo_with(photo)) return *known;
  std::error_code counts_as_no_path;
  const std::filesystem::path path = std::filesystem::weakly_canonical(photo, counts_as_no_path);
  const std::vector<PhotoFile> done = record_.photos("done");
  std::vector<PhotoFile> namesakes;
  for (const PhotoFile& file : done) {
    if (file.name == photo) return file;
    if (file.path == path || file.name.ends_with("/" + photo)) namesakes.push_back(file);
  }
  if (namesakes.size() == 1) return namesakes.front();
  if (namesakes.empty()) throw Error(fmt::format("{}: {}", folder_.string(), unknown("photo", photo, names_of(done))));
  throw Error(fmt::format("{} could be {}; name one", in_quotes(photo), listed(names_of(namesakes), "or")));
}

std::map<std::string, PhotoFile> ReviewedJob::distinct_photos() const {
  return distinct_among(record_.photos("done"), {});
}

std::map<std::string, PhotoFile> ReviewedJob::distinct_among(std::span<const PhotoFile> photos,
                                                             const std::string& sub_folder) const {
  const std::set<std::string> repeats = repeats_of(*this, sub_folder);
  std::map<std::string, PhotoFile> distinct;
  for (const PhotoFile& file : photos) {
    if (!repeats.contains(file.name)) distinct.try_emplace(record_.version(file).checksum, file);
  }
  if (distinct.empty()) throw Error(folder_.string() + ": the job has done no photo");
  return distinct;
}

ReviewedJob::Shot ReviewedJob::shot_of(const PhotoFile& file) {
  const StoredResult stored = record_.stored_result(file);
  Results results = record_.results(stored);
  PhotoInfo info{file.name, file.path};
  reviewer_.review(stored.version.checksum, info, results);
  Shot shot{file, stored.version.checksum, std::move(info), objects_.in(results)};
  if (const auto signature = results.values.find({"", FrameSignature::type_name}); signature != results.values.end())
    shot.signature = signature->second.get<FrameSignature>();
  return shot;
}

Names ReviewedJob::write(std::vector<PhotoFile> files, LabelledPhotos& written) {
  std::ranges::sort(files, comes_before, &PhotoFile::name);  // which reads a video forwards
  Names checksums;
  for (const PhotoFile& file : files) {
    const Shot shot = shot_of(file);
    about(file.name, [&] { written.add(reopen(shot), shot.checksum, shot.instances); });
    checksums.push_back(shot.checksum);
  }
  return checksums;
}

const Composition* ReviewedJob::composition() {
  if (!summaries_) summaries_ = record_.status().summaries;
  for (const auto& [source, value] : summaries_->values) {
    if (source.step == objects_.composition() && value.type() == Composition::type_name)
      return &value.get<Composition>();
  }
  return nullptr;
}

std::shared_ptr<const AuditLabels> ReviewedJob::read_audit() {
  if (composition() == nullptr || composition()->model_errors.audit_files.empty()) return nullptr;
  const auto audit = std::make_shared<AuditLabels>(objects_.choices(), /*takes_boxes=*/true);
  for (const std::string& file : composition()->model_errors.audit_files)
    about(file, [&] { audit->add(file, checksum_of_file(file)); });
  reviewer_ = Reviewer(folder_, record_, objects_, record_.recipe(), {audit});
  return audit;
}

}  // namespace velours::job
