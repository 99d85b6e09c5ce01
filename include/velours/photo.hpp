#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "velours/image.hpp"

namespace velours {

using Time = std::chrono::sys_time<std::chrono::milliseconds>;

struct PhotoInfo {
  std::string name;                 ///< What results and reports call the photo.
  std::filesystem::path file = {};  ///< Empty if it did not come from one.
  std::optional<Time> time = {};
};

/// An upright photo whose pixels are loaded when first needed. Copies share them; any thread may read them.
class VELOURS_API Photo {
 public:
  static constexpr const char* type_name = "photo";

  Photo(PhotoInfo info, std::function<Image()> load);

  [[nodiscard]] const PhotoInfo& info() const;
  [[nodiscard]] const std::string& name() const { return info().name; }
  /// Throws PhotoError if the photo cannot be read.
  [[nodiscard]] const Image& pixels() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

enum class PixelFormat { rgb, bgr, rgba, bgra, gray };

/// A host's own 8-bit pixels.
struct Frame {
  const std::uint8_t* pixels = nullptr;
  Size size;
  std::ptrdiff_t stride = 0;  ///< Bytes from one row to the next.
  PixelFormat format = PixelFormat::rgb;
};

/// The frame must stay as it is while the photo is in use. RGB is never copied, and no built-in step keeps the pixels
/// past Session::process. Throws Error if the frame makes no sense.
VELOURS_API Photo borrow_photo(const Frame& frame, PhotoInfo info);

/// A photo from the bytes of a JPEG, PNG, TIFF, WebP or BMP file.
VELOURS_API Photo decode_photo(std::string bytes, PhotoInfo info);

/// A photo from such a file. Without a `name` it takes the file's.
VELOURS_API Photo open_photo(const std::filesystem::path& file, std::string name = {});

}  // namespace velours
