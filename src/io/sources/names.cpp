#include "io/sources/names.hpp"

#include <algorithm>
#include <array>

#include "base/name_order.hpp"
#include "base/text.hpp"

namespace velours::sources {
namespace {

// Formats that cannot be decoded are here too, so that they fail by name instead of vanishing from a lot.
constexpr auto photo_extensions = std::to_array<std::string_view>(
    {".jpg",  ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp", ".bmp",
     ".heic", ".heif", ".hif", ".avif", ".jxl", ".jp2", ".gif", ".pgm",  ".ppm",  ".pnm",
     ".dng",  ".arw",  ".cr2", ".cr3",  ".nef", ".orf", ".pef", ".raf",  ".rw2"});

constexpr auto video_extensions = std::to_array<std::string_view>(
    {".mp4",  ".m4v", ".mov",  ".mkv", ".webm", ".avi", ".mpg",  ".mpeg",  ".ts",  ".mts",
     ".m2ts", ".wmv", ".asf",  ".flv", ".3gp",  ".3g2", ".f4v",  ".mxf",   ".ogv", ".vob",
     ".m2v",  ".dav", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg"});

// Where file servers, archivers and operating systems keep thumbnails and deleted files.
constexpr auto system_folders =
    std::to_array<std::string_view>({"@eaDir", "@Recycle", "#recycle", "#snapshot", "__MACOSX", "$RECYCLE.BIN",
                                     "System Volume Information", "lost+found"});

}  // namespace

bool has_photo_extension(const std::filesystem::path& file) {
  return std::ranges::count(photo_extensions, lower_case(file.extension().string())) > 0;
}

bool has_video_extension(const std::filesystem::path& file) {
  return std::ranges::count(video_extensions, lower_case(file.extension().string())) > 0;
}

bool is_hidden(std::string_view name) { return name.starts_with('.') || std::ranges::count(system_folders, name) > 0; }

void Findings::widen_root(std::string_view folder) {
  if (!root) root = folder;
  const std::string_view shared(root->begin(), std::ranges::mismatch(*root, folder).in1);
  root->resize(shared.rfind('/') + 1);
}

std::vector<PhotoFile> Findings::named() && {
  const auto path_of = [](const PhotoFile& photo) -> const std::string& { return photo.path.native(); };
  std::ranges::stable_sort(photos, {}, path_of);
  photos.erase(std::ranges::unique(photos, {}, path_of).begin(), photos.end());
  for (PhotoFile& photo : photos) photo.name.erase(0, root.value_or("").size()).shrink_to_fit();
  std::ranges::sort(photos, comes_before, &PhotoFile::name);
  return std::move(photos);
}

}  // namespace velours::sources
