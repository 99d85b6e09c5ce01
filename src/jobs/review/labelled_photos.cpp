#include "jobs/review/labelled_photos.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "io/photo/encode.hpp"
#include "io/photo/open.hpp"
#include "velours/error.hpp"

namespace velours::job {
namespace {

namespace fs = std::filesystem;

const fs::path& expect_empty(const fs::path& folder) {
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

}  // namespace

LabelledPhotos::LabelledPhotos(const fs::path& folder, const Names& classes)
    : folder_(expect_empty(folder)), writer_(folder_.open(labels_name), classes) {
  done_.labels_file = folder / labels_name;
}

LabelledPhotos::~LabelledPhotos() {
  for (const std::string& name : written_) folder_.remove(name);
}

// Some tools drop sub-folders, so a photo's own become a part of its name.
std::string LabelledPhotos::name_for(const Photo& photo, std::set<std::string>& taken) {
  const fs::path own = photo.name();
  const std::string extension = can_be_copied(photo) ? photo.info().file.extension() : ".jpg";
  std::string stem = own.extension() == extension ? fs::path(own).replace_extension() : own;
  std::ranges::replace(stem, '/', '_');
  constexpr std::size_t longest = 200;
  if (stem.size() > longest || stem.find_first_of("#?:\\") != std::string::npos) stem = path_part(stem);
  std::string name = stem + extension;
  for (int number = 2; !taken.insert(lower_case(name)).second; ++number)
    name = fmt::format("{}_{}{}", stem, number, extension);
  return name;
}

void LabelledPhotos::add(const std::string& name, const Photo& photo, const Instances& instances) {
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
