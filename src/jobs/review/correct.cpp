#include <fmt/format.h>

#include "base/text.hpp"
#include "jobs/moved_crops.hpp"
#include "jobs/review/reviewed_job.hpp"
#include "velours/coco_mask.hpp"

namespace velours {
namespace {

using job::or_this_user;

Mask mask_of(std::vector<Point> outline, Size photo) {
  if (outline.size() == 2)
    outline = {outline[0], {outline[1].x, outline[0].y}, outline[1], {outline[0].x, outline[1].y}};
  if (outline.size() < 3) throw Error("an object to add needs an outline: a polygon, or two corners of a box");
  Mask mask = from_coco_polygons(photo, {&outline, 1});
  if (mask.empty())
    throw Error(fmt::format("the outline covers no pixel of the photo, which is {}×{}", photo.width, photo.height));
  return mask;
}

/// As the pipeline spells it.
std::string class_among(const Names& classes, const std::string& name) {
  const auto found = std::ranges::find(classes, lower_case(name), lower_case);
  if (found == classes.end()) throw Error(unknown("class", name, classes));
  return *found;
}

}  // namespace

std::vector<PhotoObject> list_objects(const std::filesystem::path& job_folder, const std::string& photo) {
  job::ReviewedJob job(job_folder);
  const Instances instances = job.shot_of(job.find(photo)).instances;
  std::vector<PhotoObject> objects;
  objects.reserve(instances.items.size());
  for (const Instance& one : instances.items)
    objects.push_back({one.id, one.class_name, one.score, one.box, one.is_corrected});
  return objects;
}

Correction correct_object(const std::filesystem::path& job_folder, const ObjectChange& change) {
  job::ReviewedJob job(job_folder);
  const auto [file, checksum, info, instances, signature] = job.shot_of(job.find(change.photo));
  job::ReviewFile::StoredCorrection stored{{0, file.name, change.object.value_or(0), {}, {}, or_this_user(change.who)},
                                           checksum};
  if (!change.object) {
    // `rest` is what no object covers.
    stored.correction.to = class_among(job.objects().outputs.at(job.objects().source), change.class_name);
    stored.mask = mask_of(change.outline, instances.photo_size);
    return job::ReviewFile(job_folder).add(stored);
  }
  if (!change.outline.empty()) throw Error("an outline adds an object, so it takes no object's id");
  const auto object = std::ranges::find(instances.items, *change.object, &Instance::id);
  if (object == instances.items.end()) {
    Names ids;
    for (const Instance& one : instances.items) ids.push_back(std::to_string(one.id));
    throw Error(
        fmt::format("{} has no object {}; it has {}", file.name, *change.object, ids.empty() ? "none" : listed(ids)));
  }
  stored.correction.from = object->class_name;
  if (!change.class_name.empty()) stored.correction.to = class_among(job.objects().choices(), change.class_name);
  stored.mask = object->mask;
  return job::ReviewFile(job_folder).add(stored);
}

Correction undo_correction(const std::filesystem::path& job_folder, std::int64_t number, const std::string& who) {
  if (list_corrections(job_folder).empty()) throw Error(job_folder.string() + ": the job has no corrections");
  return job::ReviewFile(job_folder).undo(number, or_this_user(who));
}

std::vector<Correction> list_corrections(const std::filesystem::path& job_folder) {
  std::ignore = read_job_status(job_folder, Registry());  // which throws if there is no job
  std::vector<Correction> corrections;
  for (const auto& stored : job::ReviewFile::read(job_folder).corrections) corrections.push_back(stored.correction);
  std::ranges::sort(corrections, {}, &Correction::number);
  return corrections;
}

}  // namespace velours
