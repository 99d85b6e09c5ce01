#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <tuple>

#include "base/frame_name.hpp"
#include "io/photo/encode.hpp"
#include "quality/report/gallery.hpp"
#include "steps/steps.hpp"
#include "velours/instances.hpp"
#include "velours/photo.hpp"

namespace velours::steps {
namespace {

const Input<Crops> crops_in{"crops", "The crops to write."};
const Input<Labels> labels_in{"labels", "If wired, a crop goes by this classifier's answer, not its instance's class.",
                              Arity::optional};
const Input<Photo> photo_in{"photo", "The photo that they view."};

constexpr int jpeg_quality = 95;

/// FNV-1a, in eight hex digits.
std::string digest(std::string_view text) {
  std::uint32_t hash = 2166136261U;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
  return fmt::format("{:08x}", hash);
}

std::string class_folder(const std::string& class_name) {
  const std::string part = path_part(class_name);
  return part == class_name ? part : part + "-" + digest(class_name);
}

/// It ends in a digest of all that decides the pixels, but for the photo's contents.
std::string crop_file(const PhotoInfo& photo, const Crop& crop) {
  const auto& [x0, y0, x1, y1] = crop.rect;
  const std::string identity = fmt::format("{} {} {} {} {} {} {}", photo.name, photo.file.string(), x0, y0, x1, y1,
                                           crop.foreground ? pack_mask(*crop.foreground) : "");
  const std::string stem = std::filesystem::path(photo.name).replace_extension();
  return fmt::format("{}-{}-{}.jpg", path_part(stem), crop.instance_id, digest(identity));
}

/// An older crop may show other pixels: a run can stop on a changed photo, which is then changed back.
bool is_newer(const std::filesystem::path& crop, const std::filesystem::path& photo) {
  struct stat written{};
  struct stat changed{};
  if (stat(crop.c_str(), &written) != 0) return false;
  const auto frame = FrameName::of(photo.native());
  if (stat(frame ? frame->video.c_str() : photo.c_str(), &changed) != 0) return true;
  return std::tie(written.st_mtim.tv_sec, written.st_mtim.tv_nsec) >
         std::tie(changed.st_ctim.tv_sec, changed.st_ctim.tv_nsec);
}

class SortByClass : public Summary {
 public:
  explicit SortByClass(Check& check) : name_(check.step_name()) {
    for (const Wire& wire : check.wires(labels_in)) check.expect_same_objects(check.traits(crops_in), wire);
  }

  void begin(OutputFolder* folder) override { folder_ = folder; }

  void add(const Inputs& inputs) override {
    std::map<int, std::string> answers;
    if (const Labels* labels = inputs.find(labels_in)) {
      for (const auto& [id, probabilities, descriptor] : labels->items) {
        answers[id] = labels->classes.at(std::ranges::max_element(probabilities) - probabilities.begin());
      }
    }
    const Photo& photo = inputs[photo_in];
    // Frames from memory may all have one name.
    PhotoInfo info = photo.info();
    if (info.file.empty()) info.file = std::to_string(++frames_);

    for (const Crop& crop : inputs[crops_in].items) {
      const std::string& class_name = answers.try_emplace(crop.instance_id, crop.class_name).first->second;
      const std::string file = fmt::format("{}/{}/{}", name_, class_folder(class_name), crop_file(info, crop));
      if (inputs.replayed && is_newer(folder_->path() / file, photo.info().file) && folder_->keep(file)) continue;
      try {
        folder_->write(file, photo::encode_jpeg(crop_pixels(photo.pixels(), crop), jpeg_quality));
      } catch (const PhotoError& error) {
        if (!inputs.replayed) throw;
        if (warnings_.empty()) warnings_.push_back(velours::report::unseen_photo(photo, error));
        return;
      }
    }
  }

  void finish(const Inputs& /*inputs*/, const Lot& /*lot*/, Outputs& outputs) override { outputs.warnings = warnings_; }

 private:
  std::string name_;
  OutputFolder* folder_ = nullptr;
  std::size_t frames_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace

Step sort_by_class() {
  return Step::of<SortByClass>({
      .type = "sort_by_class",
      .help = "Writes crops as JPEG files into STEP/CLASS/: to browse, and to train the next classifier on.",
      .inputs = {crops_in, labels_in, photo_in},
      .known_as = {"ventilate_hashtags_in_portfolio"},
      .only_writes_files = true,
  });
}

}  // namespace velours::steps
