#include "io/sources/folders.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "velours/error.hpp"
#include "velours/output_folder.hpp"

namespace velours::sources {
namespace {

namespace fs = std::filesystem;

bool is_job_output(const fs::path& folder) {
  std::error_code left_to_the_listing;
  return fs::exists(folder / OutputFolder::marker_name, left_to_the_listing);
}

bool holds(const fs::path& folder, const fs::path& path) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

/// A `route` is the way from an argument to a file or folder, through any links; it gives the name.
class Search {
 public:
  Search(bool with_videos, Findings& findings) : with_videos_(with_videos), findings_(findings) {}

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

  void run() {
    // Links come last, so that a folder reached both ways goes by its own name.
    while (!folders_.empty() || !linked_folders_.empty()) {
      auto& waiting = folders_.empty() ? linked_folders_ : folders_;
      const auto next = waiting.extract(waiting.begin());
      if (listed_.insert(next.mapped()).second) list(next.key(), next.mapped());
    }
    findings_.photos.reserve(findings_.photos.size() + routes_.size());
    for (auto& [path, route] : routes_) {
      if (!links_to_listed_photo(path)) findings_.photos.push_back({path, std::move(route)});
    }
  }

 private:
  void widen_root(const fs::path& folder) { findings_.widen_root((folder / "").native()); }

  [[nodiscard]] bool is_wanted(const fs::path& name) const {
    return has_photo_extension(name) || (with_videos_ && has_video_extension(name));
  }

  void list(const fs::path& route, const fs::path& folder) {
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
      const fs::path name = entry->path().filename();
      if (is_hidden(name.string())) continue;
      std::error_code unreachable;
      if (entry->is_directory(unreachable)) {
        add_folder(route / name, *entry);
      } else if (is_wanted(name) && (unreachable || entry->is_regular_file())) {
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

  bool with_videos_;
  Findings& findings_;
  std::map<fs::path, fs::path> folders_;  // still to list: route to canonical path
  std::map<fs::path, fs::path> linked_folders_;
  std::set<fs::path> listed_;
  std::map<std::string, std::string> routes_;  // of each photo, by its path; a path object is several times larger
};

}  // namespace

void search_folders(std::span<const fs::path> files_or_folders, bool with_videos, Findings& findings) {
  try {
    Search search(with_videos, findings);
    for (const fs::path& argument : files_or_folders) search.add_argument(argument);
    search.run();
  } catch (const fs::filesystem_error& error) {
    throw Error(fmt::format("cannot find photos at {}: {}", error.path1().string(), error.code().message()));
  }
}

}  // namespace velours::sources
