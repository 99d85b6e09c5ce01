#include "quality/statistics/audit_labels.hpp"

#include "base/text.hpp"
#include "quality/statistics/accuracy.hpp"
#include "types/label_files/coco_file.hpp"

namespace velours {
namespace {

constexpr std::string_view tag_start = "_vl";
constexpr std::size_t tag_digits = 12;

void make_late_corrections(const Instances& baseline, const Instances& found, Instances& labelled) {
  const auto before = [&](const Instance& one) { return std::ranges::find(baseline.items, one.id, &Instance::id); };
  const auto is_like = [](const Instance& one) {
    return [&one](const Instance& other) { return iou(one.mask, other.mask) >= 0.5; };
  };
  for (const Instance& one : found.removed) {
    if (before(one) != baseline.items.end()) std::erase_if(labelled.items, is_like(one));
  }
  int next_id = 0;
  for (const Instance& one : labelled.items) next_id = std::max(next_id, one.id + 1);
  for (const Instance& one : found.items) {
    if (!one.is_corrected || (before(one) != baseline.items.end() && before(one)->class_name == one.class_name))
      continue;
    if (const auto same = std::ranges::find_if(labelled.items, is_like(one)); same != labelled.items.end()) {
      same->class_name = one.class_name;
      continue;
    }
    for (Instance& other : labelled.items) other.mask = subtract(other.mask, one.mask);
    labelled.items.emplace_back(one).id = next_id++;
  }
}

}  // namespace

std::string AuditLabels::tag_of(const std::string& checksum) {
  return std::string(tag_start) + checksum.substr(0, tag_digits);
}

std::map<std::string, const labels::LabelledPhoto*> AuditLabels::by_tag(const labels::LabelSet& set) {
  std::map<std::string, const labels::LabelledPhoto*> tagged;
  for (const labels::LabelledPhoto& photo : set.photos()) {
    if (const std::size_t start = photo.path.rfind(tag_start); start != std::string::npos)
      tagged[photo.path.substr(start, tag_start.size() + tag_digits)] = &photo;
  }
  return tagged;
}

void AuditLabels::add(const std::filesystem::path& file, std::string checksum) {
  labels::LabelSet set = labels::read_coco_file(file, {});
  std::set<std::string> used;
  for (const labels::LabelledPhoto& photo : set.photos()) {
    for (std::size_t i = 0; const labels::Annotation& annotation : photo.annotations()) {
      used.insert(annotation.class_name);
      if (photo.is_box_only(i++) && !takes_boxes_)
        throw Error(photo.path + " has an object with only a box, and the model's areas are of outlines; outline it");
    }
  }
  for (const std::string& name : used) {
    if (std::ranges::count(classes_, lower_case(name), lower_case) == 0)
      throw Error("it has objects of an " + unknown("class", name, classes_));
  }
  files_.push_back({absolute(file), std::move(checksum), std::move(set)});
  for (const auto& [tag, photo] : by_tag(files_.back().set)) by_tag_[tag] = photo;
}

Names AuditLabels::paths() const {
  Names paths;
  for (const File& file : files_) paths.push_back(file.path);
  return paths;
}

std::size_t AuditLabels::photo_count() const {
  std::set<std::string> paths;
  for (const File& file : files_) {
    for (const labels::LabelledPhoto& photo : file.set.photos()) paths.insert(photo.path);
  }
  return paths.size();
}

const labels::LabelledPhoto* AuditLabels::find(const std::string& checksum) const {
  const auto tagged = by_tag_.find(tag_of(checksum));
  return tagged != by_tag_.end() ? tagged->second : nullptr;
}

const labels::LabelledPhoto* AuditLabels::find(const PhotoInfo& photo) const {
  if (photo.review && photo.review->is_drawn && photo.review->may_be_trained_on) return nullptr;
  return find(photo, photo.review ? photo.review->checksum : "");
}

const labels::LabelledPhoto* AuditLabels::find(const PhotoInfo& photo, const std::string& contents) const {
  const labels::LabelledPhoto* listed = contents.empty() ? nullptr : find(contents);
  for (auto file = files_.rbegin(); listed == nullptr && file != files_.rend(); ++file)
    listed = file->set.find_if_listed(photo);
  return listed;
}

std::string AuditLabels::checksum_for(const PhotoInfo& photo, const std::string& contents) const {
  const labels::LabelledPhoto* listed = find(photo, contents);
  if (listed == nullptr) return {};
  for (const File& file : files_) {
    const auto& photos = file.set.photos();
    if (listed->index < photos.size() && &photos[listed->index] == listed) return file.checksum;
  }
  return {};
}

Instances AuditLabels::instances(const labels::LabelledPhoto& listed, const Photo& photo, const Review& review,
                                 const Instances& found) const {
  Instances labelled = listed.instances(found.photo_size, [&] { return photo.orientation(); });
  std::vector<Mask> masks = own_pixels(labelled, /*smaller_on_top=*/true);
  for (std::size_t i = 0; Instance& one : labelled.items) {
    one.mask = std::move(masks[i++]);
    one.class_name = *std::ranges::find(classes_, lower_case(one.class_name), lower_case);
    one.score = 1;
    one.crowd = false;  // some tools set it on any painted mask
    one.is_corrected = true;
  }
  if (review.baseline) make_late_corrections(*review.baseline, found, labelled);
  std::erase_if(labelled.items, [](const Instance& one) { return one.mask.empty(); });
  return labelled;
}

}  // namespace velours
