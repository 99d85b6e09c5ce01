// Photos for a build without codecs.
#pragma once

#include <filesystem>
#include <fstream>
#include <set>
#include <vector>

#include "velours/error.hpp"
#include "velours/photo.hpp"

namespace velours::test {

/// As Pillow writes it.
inline Photo read_ppm(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string magic;
  Size size;
  int brightest = 0;
  (stream >> magic >> size.width >> size.height >> brightest).ignore();
  const Image image = Image::make(
      size, [&](std::uint8_t* bytes) { stream.read(reinterpret_cast<char*>(bytes), size.area() * Image::channels); });
  if (!stream || magic != "P6") throw Error(file.string() + ": this is no PPM file");
  return {{file.filename()}, [image] { return Image(image); }};
}

/// In the order of their names.
inline std::vector<Photo> read_ppm_folder(const std::filesystem::path& folder) {
  std::vector<Photo> photos;
  for (const auto& file : std::set<std::filesystem::path>(std::filesystem::directory_iterator(folder), {})) {
    if (file.extension() == ".ppm") photos.push_back(read_ppm(file));
  }
  return photos;
}

}  // namespace velours::test
