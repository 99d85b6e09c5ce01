// What photos are called, and which names are photos'.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "velours/find_photos.hpp"

namespace velours::sources {

bool has_photo_extension(const std::filesystem::path& file);
bool has_video_extension(const std::filesystem::path& file);
/// For a file or folder that a search passes over.
bool is_hidden(std::string_view name);

/// Photos from several places. Until `named`, each has its route for a name: the whole way to it, through any links.
struct Findings {
  /// Notes a folder that was searched, or that holds a photo which was given. It ends in a slash.
  void widen_root(std::string_view folder);
  /// Each path once, named from the deepest folder that holds all the others, and in order.
  std::vector<PhotoFile> named() &&;

  std::vector<PhotoFile> photos;
  std::optional<std::string> root;
};

}  // namespace velours::sources
