#pragma once

#include <string>
#include <string_view>

namespace velours::photo {

/// What comes before the EXIF block in a JPEG.
inline constexpr std::string_view exif_prefix{"Exif\0\0", 6};

struct Exif {
  int orientation = 1;
  std::string camera_time = {};   ///< As Photo::camera_time.
  std::string camera_model = {};  ///< As Photo::camera_model.
};

/// The block may have the prefix or not. What it lacks, or what cannot be read, keeps its default.
[[nodiscard]] Exif read_exif(std::string_view exif);

/// From the texts of DateTimeOriginal and OffsetTimeOriginal.
[[nodiscard]] std::string camera_time_of(std::string_view date_and_time, std::string_view offset);

/// From the texts of Make, Model and BodySerialNumber.
[[nodiscard]] std::string camera_model_of(std::string_view make, std::string_view model,
                                          std::string_view serial_number);

}  // namespace velours::photo
