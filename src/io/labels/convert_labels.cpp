#include <fmt/format.h>

#include "base/about.hpp"
#include "base/text.hpp"
#include "io/labels/read_labels.hpp"
#include "io/photo/decode.hpp"
#include "io/photo/open.hpp"
#include "types/label_files/coco_writer.hpp"
#include "velours/find_photos.hpp"
#include "velours/label_files.hpp"

namespace velours {

namespace fs = std::filesystem;

ConvertedLabels convert_labels(const fs::path& source, const fs::path& photos, const fs::path& coco_file) {
  using namespace labels;
  const LabelSet set = read_labels(source);
  const std::vector<PhotoFile> files = find_photos({&photos, 1});
  if (files.empty()) throw Error(photos.string() + ": there are no photos here");
  const std::vector<LabelSet::Pair> pairs = set.pair_with(files);
  if (pairs.empty())
    throw Error(
        fmt::format("{} lists none of the photos in {}, such as {}", set.name(), photos.string(), files.front().name));

  const auto is_target = [&](const fs::path& file) {
    std::error_code counts_as_different;
    return fs::equivalent(file, coco_file, counts_as_different);
  };
  if (std::ranges::any_of(set.files, is_target) || std::ranges::any_of(files, is_target, &PhotoFile::path))
    throw Error(coco_file.string() + ": this is one of the files to read; choose another --out");
  OutputFolder folder(fs::absolute(coco_file).parent_path());
  CocoWriter writer(folder.open(coco_file.filename()), set.classes());

  ConvertedLabels converted{.photos = pairs.size(), .remarks = set.all_remarks()};
  for (const auto& pair : pairs) {
    const Instances instances = about(pair.file->name, [&] {
      const photo::Header header = photo::read_header(photo::read_photo_file(pair.file->path));
      return pair.labels->instances(header.size, [&] { return header.orientation; });
    });
    writer.add_image(pair.file->name, instances.photo_size);
    for (std::size_t i = 0; i < instances.items.size(); ++i) {
      const bool is_box = pair.labels->is_box_only(i);
      writer.add_annotation(instances.items[i], is_box ? CocoWriter::Outline::none : CocoWriter::Outline::rle);
      converted.boxes_only += is_box ? 1 : 0;
    }
    converted.objects += instances.items.size();
  }
  writer.commit();

  if (const std::size_t unlisted = files.size() - converted.photos; unlisted > 0)
    converted.remarks.push_back(
        fmt::format("Left out, as {} does not list them: {} of the photos.", set.name(), unlisted));
  if (const std::size_t absent = set.photos().size() - converted.photos; absent > 0)
    converted.remarks.push_back(
        fmt::format("Left out, as {} does not hold them: {} of the labelled photos.", photos.string(), absent));
  return converted;
}

}  // namespace velours
