#include "velours/find_photos.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "velours/error.hpp"
#include "velours/output_folder.hpp"

namespace velours {
namespace {

namespace fs = std::filesystem;

// Formats that cannot be decoded are here too, so that they fail by name instead of vanishing from a lot.
constexpr auto photo_extensions = std::to_array<std::string_view>(
    {".jpg",  ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp", ".bmp",
     ".heic", ".heif", ".hif", ".avif", ".jxl", ".jp2", ".gif", ".pgm",  ".ppm",  ".pnm",
     ".dng",  ".arw",  ".cr2", ".cr3",  ".nef", ".orf", ".pef", ".raf",  ".rw2"});

// Where file servers, archivers and operating systems keep thumbnails and deleted files.
constexpr auto system_folders =
    std::to_array<std::string_view>({"@eaDir", "@Recycle", "#recycle", "#snapshot", "__MACOSX", "$RECYCLE.BIN",
                                     "System Volume Information", "lost+found"});

bool has_photo_extension(const fs::path& file) {
  std::string extension = file.extension().string();
  for (char& letter : extension) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';  // std::tolower follows the host's locale
  }
  return std::ranges::count(photo_extensions, extension) > 0;
}

bool is_hidden(const std::string& name) {
  return name.starts_with('.') || std::ranges::count(system_folders, name) > 0;
}

bool is_job_output(const fs::path& folder) {
  std::error_code left_to_the_listing;
  return fs::exists(folder / OutputFolder::marker_name, left_to_the_listing);
}

bool holds(const fs::path& folder, const fs::path& path) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

/// Takes a number off the start of `text`, and gives it without its leading zeros.
std::string_view take_number(std::string_view& text) {
  std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return digits;
}

/// By their bytes, except that numbers go by their value: still stretches and intervals need frame 9 beside frame 10.
bool comes_before(const std::string& a, const std::string& b) {
  const auto starts_with_digit = [](std::string_view text) { return text.front() >= '0' && text.front() <= '9'; };
  std::string_view left = a;
  std::string_view right = b;
  while (!left.empty() && !right.empty()) {
    if (starts_with_digit(left) && starts_with_digit(right)) {
      const std::string_view ours = take_number(left);
      const std::string_view theirs = take_number(right);
      if (ours != theirs) return std::pair(ours.size(), ours) < std::pair(theirs.size(), theirs);
    } else if (left.front() != right.front()) {
      return left < right;
    } else {
      left.remove_prefix(1);
      right.remove_prefix(1);
    }
  }
  return left != right ? left.empty() : a < b;
}

/// A `route` is the way from an argument to a file or folder, through any links; it gives the name.
class Search {
 public:
  void add_argument(const fs::path& argument) {
    std::error_code error;
    if (fs::is_directory(argument, error)) {
      const fs::path folder = fs::canonical(argument);
      widen_root(folder);
      folders_.emplace(folder, folder);
      return;
    }
    std::error_code ignored;
    if (error && !(has_photo_extension(argument) && fs::is_symlink(argument, ignored))) {
      throw Error(fmt::format("cannot find photos at {}: {}", argument.string(), error.message()));
    }
    const fs::path folder = fs::canonical(fs::absolute(argument).parent_path());
    widen_root(folder);
    routes_.emplace(folder / argument.filename(), folder / argument.filename());
  }

  std::vector<PhotoFile> run() {
    // Links come last, so that a folder reached both ways goes by its own name.
    while (!folders_.empty() || !linked_folders_.empty()) {
      auto& waiting = folders_.empty() ? linked_folders_ : folders_;
      const auto next = waiting.extract(waiting.begin());
      if (listed_.insert(next.mapped()).second) list(next.key(), next.mapped());
    }
    std::vector<PhotoFile> photos;
    for (const auto& [path, route] : routes_) {
      if (!links_to_listed_photo(path))
        photos.push_back({path, fs::path(route).lexically_relative(root_).generic_string()});
    }
    std::ranges::sort(photos, comes_before, &PhotoFile::name);
    return photos;
  }

 private:
  void widen_root(const fs::path& folder) {
    if (root_.empty()) root_ = folder;
    while (!holds(root_, folder)) root_ = root_.parent_path();
  }

  void list(const fs::path& route, const fs::path& folder) {
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
      const fs::path name = entry->path().filename();
      if (is_hidden(name.string())) continue;
      std::error_code unreachable;
      if (entry->is_directory(unreachable)) {
        add_folder(route / name, *entry);
      } else if (has_photo_extension(name) && (unreachable || entry->is_regular_file())) {
        routes_.emplace(entry->path(), route / name);
      }
    }
    if (error) throw Error(fmt::format("cannot list the folder {}: {}", route.string(), error.message()));
  }

  void add_folder(const fs::path& route, const fs::directory_entry& entry) {
    if (is_job_output(entry)) return;
    if (!entry.is_symlink()) {
      folders_.emplace(route, entry.path());
      return;
    }
    // A link back up is a loop, and would bring in the neighbours of the folder that was asked for.
    const fs::path target = fs::canonical(entry);
    if (!holds(target, route) && !holds(target, entry)) linked_folders_.emplace(route, target);
  }

  [[nodiscard]] bool links_to_listed_photo(const fs::path& file) const {
    std::error_code dangling;
    return fs::is_symlink(file, dangling) && routes_.contains(fs::canonical(file, dangling));
  }

  fs::path root_;
  std::map<fs::path, fs::path> folders_;  // still to list: route to canonical path
  std::map<fs::path, fs::path> linked_folders_;
  std::set<fs::path> listed_;
  std::map<std::string, std::string> routes_;  // of each photo, by its path; a path object is several times larger
};

}  // namespace

std::vector<PhotoFile> find_photos(std::span<const fs::path> files_or_folders) {
  try {
    Search search;
    for (const fs::path& argument : files_or_folders) search.add_argument(argument);
    return search.run();
  } catch (const fs::filesystem_error& error) {
    throw Error(fmt::format("cannot find photos at {}: {}", error.path1().string(), error.code().message()));
  }
}

}  // namespace velours
