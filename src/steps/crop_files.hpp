// Where sort_by_class puts a crop: STEP/FOLDER/FILE.
#pragma once

#include <fmt/format.h>

#include "base/text.hpp"
#include "velours/instances.hpp"
#include "velours/photo.hpp"

namespace velours::steps {

/// Among a step's own traits: a person who moves a crop between its folders corrects the object.
constexpr const char* sorts_crops_trait = "sorts_crops";

/// FNV-1a, in eight hex digits.
inline std::string crop_digest(std::string_view text) {
  std::uint32_t hash = 2166136261U;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
  return fmt::format("{:08x}", hash);
}

inline std::string class_folder(const std::string& class_name) {
  const std::string part = path_part(class_name);
  return part == class_name ? part : part + "-" + crop_digest(class_name);
}

/// How the names of a photo's crops begin.
inline std::string crop_prefix(const std::string& photo) {
  return path_part(std::filesystem::path(photo).replace_extension().native()) + "-";
}

/// It ends in a digest of all that decides the pixels, but for the photo's contents.
inline std::string crop_file(const PhotoInfo& photo, const Crop& crop) {
  const auto& [x0, y0, x1, y1] = crop.rect;
  const std::string identity = fmt::format("{} {} {} {} {} {} {}", photo.name, photo.file.string(), x0, y0, x1, y1,
                                           crop.foreground ? pack_mask(*crop.foreground) : "");
  return fmt::format("{}{}-{}.jpg", crop_prefix(photo.name), crop.instance_id, crop_digest(identity));
}

}  // namespace velours::steps
