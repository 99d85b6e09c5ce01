#include "quality/statistics/audit_labels.hpp"

#include "base/text.hpp"
#include "quality/statistics/accuracy.hpp"
#include "quality/statistics/review.hpp"
#include "types/label_files/coco_file.hpp"

namespace velours {

void AuditLabels::add(const std::filesystem::path& file) {
  labels::LabelSet set = labels::read_coco_file(file, {});
  std::set<std::string> used;
  for (const labels::LabelledPhoto& photo : set.photos()) {
    for (const labels::Annotation& annotation : photo.annotations()) used.insert(annotation.class_name);
  }
  for (const std::string& name : used) {
    if (std::ranges::count(classes_, lower_case(name), lower_case) == 0)
      throw Error("it has objects of an " + unknown("class", name, classes_));
  }
  sets_.push_front(std::move(set));
  files_.push_back(absolute(file));
}

const labels::LabelledPhoto* AuditLabels::find(const PhotoInfo& photo) const {
  const bool has_own_name = photo.review && photo.review->label_name;
  const PhotoInfo sought = has_own_name ? PhotoInfo{*photo.review->label_name} : photo;
  for (const labels::LabelSet& set : sets_) {
    if (const labels::LabelledPhoto* listed = sought.name.empty() ? nullptr : set.find_if_listed(sought)) return listed;
  }
  return nullptr;
}

Instances AuditLabels::instances(const labels::LabelledPhoto& listed, const Photo& photo, Size size) const {
  Instances labelled = listed.instances(size, [&] { return photo.orientation(); });
  std::vector<Mask> masks = own_pixels(labelled, /*smaller_on_top=*/true);
  for (std::size_t i = 0; Instance& one : labelled.items) {
    one.mask = std::move(masks[i++]);
    one.class_name = *std::ranges::find(classes_, lower_case(one.class_name), lower_case);
    one.score = 1;
    one.crowd = false;  // some tools set it on any painted mask
    one.is_corrected = true;
  }
  std::erase_if(labelled.items, [](const Instance& one) { return one.mask.empty(); });
  return labelled;
}

}  // namespace velours
