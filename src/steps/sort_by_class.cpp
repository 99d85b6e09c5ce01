#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <tuple>

#include "base/frame_name.hpp"
#include "belt/tracker.hpp"
#include "io/photo/encode.hpp"
#include "quality/report/gallery.hpp"
#include "steps/crop_files.hpp"
#include "steps/steps.hpp"
#include "velours/instances.hpp"
#include "velours/photo.hpp"

namespace velours::steps {
namespace {

const Input<Crops> crops_in{"crops", "The crops to write."};
const Input<Labels> labels_in{"labels", "If wired, a crop goes by this classifier's answer, not its instance's class.",
                              Arity::optional};
const Input<Photo> photo_in{"photo", "The photo that they view."};
const Input<FrameSignature> signature_in{"signature", "What tells how the belt has moved between photos.",
                                         Arity::optional};

constexpr int jpeg_quality = 95;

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

/// One for each crop, with its index for an id. A classifier's answer stands in for the instance's class.
std::vector<belt::Sighting> sightings_of(const Crops& crops, const Labels* labels, Size photo) {
  std::map<int, const std::vector<float>*> answers;
  for (const Label& label : labels != nullptr ? std::span(labels->items) : std::span<const Label>())
    answers[label.instance_id] = &label.probabilities;
  std::vector<belt::Sighting> sightings;
  for (const Crop& crop : crops.items) {
    belt::Sighting& sighting = sightings.emplace_back(belt::Sighting::of(crop, photo));
    sighting.instance_id = static_cast<int>(sightings.size() - 1);
    if (crop.is_corrected || !answers.contains(crop.instance_id)) continue;
    const std::vector<float>& probabilities = *answers[crop.instance_id];
    const auto likeliest = std::ranges::max_element(probabilities);
    sighting.class_name = labels->classes.at(likeliest - probabilities.begin());
    sighting.score = *likeliest;
  }
  for (const Crop& crop : crops.removed) sightings.push_back(belt::Sighting::of(crop, photo).removed());
  return sightings;
}

class SortByClass : public Summary {
 public:
  explicit SortByClass(Check& check) : name_(check.step_name()) {
    for (const Wire& wire : check.wires(labels_in)) check.expect_same_objects(check.traits(crops_in), wire);
    check.own_traits().add(sorts_crops_trait);
  }

  void begin(OutputFolder* folder) override { folder_ = folder; }

  void add(const Inputs& inputs) override {
    const Photo& photo = inputs[photo_in];
    const Crops& crops = inputs[crops_in];
    // Frames from memory may all have one name.
    PhotoInfo info = photo.info();
    if (info.file.empty()) info.file = std::to_string(++frames_);

    // An old record lacks the photo's size. Its crops are then not followed, as in a blank picture.
    const Size size = inputs.replayed ? inputs.photo_size : photo.size();
    const FrameSignature* signature = size.area() > 0 ? inputs.find(signature_in) : nullptr;
    const belt::Progress progress =
        tracker_.add(0, info, signature != nullptr ? *signature : FrameSignature(),
                     sightings_of(crops, inputs.find(labels_in), size.area() > 0 ? size : Size{1, 1}));
    for (const auto& [index, identity] : progress.identities) {
      const Crop& crop = crops.items[index];
      const auto encode = [crop](const Photo& its) {
        return photo::encode_jpeg(crop_pixels(its.pixels(), crop), jpeg_quality);
      };
      const auto known = best_views_.find(identity.id);
      const std::string written = known != best_views_.end() ? known->second.written : "";
      if (identity.is_best_view)
        best_views_.insert_or_assign(identity.id,
                                     View{crop_file(info, crop), photo.info().file, {photo, inputs.replayed, encode}});
      // A new photo's crops are on the disk before it counts as done. They make way for better ones.
      View& view = best_views_.at(identity.id);
      view.written = view.jpeg.item ? path_of(view, identity.class_name) : "";
      if (view.written == written) continue;
      if (view.jpeg.item) folder_->write(view.written, *view.jpeg.item);
      if (!written.empty()) folder_->remove(written);
    }
    for (const std::int64_t id : progress.removed) {
      const auto view = best_views_.extract(id);
      if (view && !view.mapped().written.empty()) folder_->remove(view.mapped().written);
    }
    for (const belt::Passed& object : progress.passed) {
      save(object);
      best_views_.erase(object.id);
    }
    // Replayed photos are decoded in batches, each once and in their order.
    constexpr std::size_t batch_size = 250;
    if (due_.size() >= batch_size) write_due();
  }

  void finish(const Inputs& /*inputs*/, const Lot& /*lot*/, Outputs& outputs) override {
    for (const belt::Passed& object : tracker_.remaining()) save(object);
    write_due();
    outputs.warnings = warnings_;
  }

 private:
  using Jpeg = velours::report::Drawing<std::string>;

  struct View {
    std::string file;
    std::filesystem::path photo;
    Jpeg jpeg;
    std::string written = {};  ///< Its path. Empty for a replayed photo's, which waits until the object has passed or
                               ///< the lot is finished.
  };

  [[nodiscard]] std::string path_of(const View& view, const std::string& class_name) const {
    return fmt::format("{}/{}/{}", name_, class_folder(class_name), view.file);
  }

  void save(const belt::Passed& object) {
    View& view = best_views_.at(object.id);
    if (!view.written.empty()) return;
    view.written = path_of(view, object.class_name);
    if (!is_newer(folder_->path() / view.written, view.photo) || !folder_->keep(view.written)) due_.push_back(view);
  }

  void write_due() {
    std::vector<Jpeg*> jpegs;
    jpegs.reserve(due_.size());
    for (View& view : due_) jpegs.push_back(&view.jpeg);
    Jpeg::complete(jpegs, warnings_);
    for (const View& view : std::exchange(due_, {})) {
      if (view.jpeg.item) folder_->write(view.written, *view.jpeg.item);
    }
  }

  std::string name_;
  OutputFolder* folder_ = nullptr;
  std::size_t frames_ = 0;
  belt::Tracker tracker_;
  std::map<std::int64_t, View> best_views_;  // of the objects that have not passed
  std::vector<View> due_;
  std::vector<std::string> warnings_;
};

}  // namespace

Step sort_by_class() {
  return Step::of<SortByClass>({
      .type = "sort_by_class",
      .help = "Writes one crop of each object, its best view, as a JPEG file into STEP/CLASS/: to browse, and to train "
              "the next classifier on. Moving a crop into another class's folder corrects its object.",
      .inputs = {crops_in, labels_in, photo_in, signature_in},
      .known_as = {"ventilate_hashtags_in_portfolio"},
      .only_writes_files = true,
      .finishes_repeatedly = true,
  });
}

}  // namespace velours::steps
