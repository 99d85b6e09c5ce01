#include "jobs/review/labelled_photos.hpp"

#include <locale>

#include "base/text.hpp"
#include "io/photo/encode.hpp"
#include "io/photo/open.hpp"
#include "quality/statistics/audit_labels.hpp"
#include "velours/error.hpp"

namespace velours::job {
namespace {

namespace fs = std::filesystem;

fs::path expect_empty(const fs::path& folder) {
  std::error_code counts_as_absent;
  if (exists(folder, counts_as_absent) && !is_empty(folder, counts_as_absent))
    throw Error(folder.string() + ": this folder is not empty, and may hold someone's labels; choose a new one");
  return folder;
}

/// Any tool shows such a file as Velours sees it. Others, and frames of videos, are written anew.
bool can_be_copied(const Photo& photo) {
  const std::string extension = lower_case(photo.info().file.extension().native());
  const bool is_usual = extension == ".jpg" || extension == ".jpeg" || extension == ".png";
  std::error_code counts_as_absent;
  return is_usual && is_regular_file(photo.info().file, counts_as_absent) && photo.orientation() == 1;
}

/// Tools drop sub-folders, and change all but the plainest characters.
std::string name_for(const Photo& photo, const std::string& checksum) {
  const fs::path own = photo.name();
  const std::string extension = can_be_copied(photo) ? photo.info().file.extension() : ".jpg";
  std::string stem = own.extension() == extension ? fs::path(own).replace_extension() : own;
  constexpr std::size_t longest = 60;
  stem.erase(0, stem.size() - std::min(stem.size(), longest));
  std::ranges::replace_if(stem, [](char one) { return !std::isalnum(one, std::locale::classic()) && one != '-'; }, '_');
  return stem + AuditLabels::tag_of(checksum) + extension;
}

}  // namespace

LabelledPhotos::LabelledPhotos(const fs::path& folder, const Names& classes)
    : folder_(expect_empty(folder)), writer_(folder_.open(labels_name), classes) {
  done_.labels_file = folder / labels_name;
}

LabelledPhotos::~LabelledPhotos() {
  for (const std::string& name : written_) folder_.remove(name);
}

void LabelledPhotos::add(const Photo& photo, const std::string& checksum, const Instances& instances) {
  const std::string name = name_for(photo, checksum);
  constexpr int quality = 95;
  folder_.write(name, can_be_copied(photo) ? photo::read_photo_file(photo.info().file)
                                           : photo::encode_jpeg(photo.pixels(), quality));
  written_.push_back(name);
  writer_.add_image(name, instances.photo_size);
  for (Instance instance : instances.items) {
    instance.crowd = false;
    instance.opinions.clear();
    if (!instance.mask.empty()) writer_.add_annotation(instance, labels::CocoWriter::Outline::polygons);
    done_.objects += instance.mask.empty() ? 0 : 1;
  }
  ++done_.photos;
}

LabelledFolder LabelledPhotos::commit() {
  writer_.commit();
  written_.clear();
  return done_;
}

}  // namespace velours::job
