#include "io/labels/yolo_parts.hpp"

#include <algorithm>

#include "base/about.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "velours/find_photos.hpp"

namespace velours::labels {
namespace {

namespace fs = std::filesystem;

/// A data set is often unpacked elsewhere than it was written, so the longest end of the path that exists counts.
/// Empty if none does.
fs::path locate(std::string_view written, std::span<const fs::path> folders) {
  std::string path(written);
  std::ranges::replace(path, '\\', '/');
  std::vector<std::string_view> ends{path};
  for (std::size_t slash = 0; (slash = ends.back().find('/')) != std::string::npos && slash + 1 < ends.back().size();)
    ends.push_back(ends.back().substr(slash + 1));
  // Roboflow's paths start with a `..` too many.
  if (path.starts_with("../") && ends.size() > 2) std::swap(ends[0], ends[1]);
  for (const std::string_view end : ends) {
    for (const fs::path& folder : folders) {
      std::error_code counts_as_absent;
      if (!end.empty() && fs::exists(folder / end, counts_as_absent)) return (folder / end).lexically_normal();
    }
  }
  return {};
}

/// Finds each photo's label file in any letter case, as Windows would.
class LabelFinder {
 public:
  /// It is where the photo would be with `labels` for its last `images` folder, or else beside it. Empty without one.
  fs::path file_for(const fs::path& photo) {
    const std::string name = photo.stem().string() + ".txt";
    const fs::path own = child(labels_folder(photo.parent_path()), name);
    return own.empty() ? child(photo.parent_path(), name) : own;
  }

 private:
  fs::path labels_folder(const fs::path& folder) {
    if (!folder.has_filename()) return {};
    if (lower_case(folder.filename().native()) == "images") return child(folder.parent_path(), "labels");
    return child(labels_folder(folder.parent_path()), folder.filename());
  }

  fs::path child(const fs::path& folder, const std::string& name) {
    std::error_code counts_as_absent;
    if (folder.empty()) return {};
    if (fs::exists(folder / name, counts_as_absent)) return folder / name;
    const auto [listing, is_new] = listings_.try_emplace(folder);
    for (fs::directory_iterator entry(folder, counts_as_absent), end; is_new && entry != end;
         entry.increment(counts_as_absent))
      listing->second[lower_case(entry->path().filename().native())] = entry->path();
    const auto found = listing->second.find(lower_case(name));
    return found == listing->second.end() ? fs::path() : found->second;
  }

  std::map<fs::path, std::map<std::string, fs::path>> listings_;
};

class PartReader {
 public:
  PartReader(const std::string& written_root, const fs::path& own_folder) : folders_{own_folder} {
    if (const fs::path root = locate(written_root, folders_); !root.empty()) folders_.insert(folders_.begin(), root);
  }

  YoloPhotos photos_of(const std::string& written) {
    YoloPhotos photos;
    const fs::path part = locate(written, folders_);
    if (part.empty()) {
      add_label_folder(written, photos);
    } else if (fs::is_directory(part)) {
      for (const PhotoFile& photo : find_photos({&part, 1}))
        photos[part / photo.name] = finder_.file_for(part / photo.name);
    } else {
      add_list(part, photos);
    }
    return photos;
  }

 private:
  /// Where the labels of an absent photo or folder would be. Empty if its path has no `images`.
  static std::string among_labels(std::string path) {
    const std::size_t images = path.rfind("images");
    return images == std::string::npos ? "" : path.replace(images, std::string_view("images").size(), "labels");
  }

  void add_label_folder(const std::string& written, YoloPhotos& photos) const {
    std::error_code counts_as_absent;
    for (const fs::path& file : fs::directory_iterator(locate(among_labels(written), folders_), counts_as_absent)) {
      if (file.extension() == ".txt" && file.stem() != "classes") photos[fs::path(file).replace_extension()] = file;
    }
  }

  void add_list(const fs::path& list, YoloPhotos& photos) {
    std::vector folders{list.parent_path()};
    folders.insert(folders.end(), folders_.begin(), folders_.end());
    const std::string text = about(list.string(), [&] { return read_yolo_text(list); });
    for (const std::string_view line : split(text, '\n')) {
      if (trimmed(line).empty()) continue;
      if (const fs::path photo = locate(trimmed(line), folders); !photo.empty()) {
        photos[photo] = finder_.file_for(photo);
      } else {
        const std::string labels = among_labels(fs::path(trimmed(line)).replace_extension(".txt"));
        photos[trimmed(line)] = locate(labels, folders);
      }
    }
  }

  std::vector<fs::path> folders_;
  LabelFinder finder_;
};

}  // namespace

YoloPhotos photos_of_part(const std::string& part, const std::string& root, const fs::path& folder) {
  return PartReader(root, folder).photos_of(part);
}

std::string read_yolo_text(const fs::path& file) {
  constexpr std::size_t max_bytes = std::size_t{256} << 20U;
  return with_unix_line_ends(as_text(read_file(file, max_bytes)));
}

}  // namespace velours::labels
