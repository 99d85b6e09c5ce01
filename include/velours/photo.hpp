#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "velours/capture.hpp"
#include "velours/image.hpp"

namespace velours {

/// A host may give the time and the camera. For summaries, a session fills in those that it did not: docs/time.md.
struct PhotoInfo {
  std::string name;                 ///< What results and reports call the photo.
  std::filesystem::path file = {};  ///< Empty if it did not come from one.
  std::optional<Time> time = {};
  std::string camera = {};
  bool camera_is_guessed = false;  ///< From the folder, EXIF and size, as nothing named it.
  TimeDoubt time_doubt = TimeDoubt::none;
};

enum class PixelFormat { rgb, bgr, rgba, bgra, gray };

/// A host's own 8-bit pixels.
struct Frame {
  const std::uint8_t* pixels = nullptr;
  Size size;
  std::ptrdiff_t stride = 0;  ///< Bytes from one row to the next.
  PixelFormat format = PixelFormat::rgb;
};

/// An upright photo whose pixels are loaded when first needed. Copies share them; any thread may read them.
class VELOURS_API Photo {
 public:
  static constexpr const char* type_name = "photo";

  struct Borrowed {
    Frame frame;
    std::optional<int> gpu = {};  ///< The one whose memory the frame is in.
  };

  struct Loaded {
    Loaded(Image pixels = {}, std::string time = {}, std::string model = {})
        : image(std::move(pixels)), camera_time(std::move(time)), camera_model(std::move(model)) {}

    Image image;
    std::string camera_time;
    std::string camera_model;
  };

  Photo(PhotoInfo info, std::function<Loaded()> load, std::optional<Borrowed> borrowed = std::nullopt);

  [[nodiscard]] const PhotoInfo& info() const { return *info_; }
  [[nodiscard]] const std::string& name() const { return info_->name; }
  /// Both throw PhotoError if the photo cannot be read. Only `pixels` copies a frame from a GPU.
  [[nodiscard]] Size size() const;
  [[nodiscard]] const Image& pixels() const;
  /// EXIF's DateTimeOriginal, such as "2008-05-30 15:56:01", with its offset if it has one. Empty without.
  [[nodiscard]] std::string camera_time() const;
  /// EXIF's make, model and serial number, as far as it has them.
  [[nodiscard]] std::string camera_model() const;
  /// The host's frame, if the photo is one.
  [[nodiscard]] const std::optional<Borrowed>& borrowed() const;

  [[nodiscard]] Photo with_info(PhotoInfo info) const;
  /// A copy that loads pixels of its own, so that keeping it keeps none alive.
  [[nodiscard]] Photo unloaded() const;
  [[nodiscard]] bool shares_pixels_with(const Photo& other) const { return pixels_ == other.pixels_; }

 private:
  struct Pixels;
  [[nodiscard]] const Loaded& loaded() const;

  std::shared_ptr<const PhotoInfo> info_;
  std::shared_ptr<Pixels> pixels_;
};

/// The frame must stay as it is while the photo is in use. RGB is never copied, and no built-in step keeps the pixels
/// past Session::process. Throws Error if the frame makes no sense.
VELOURS_API Photo borrow_photo(const Frame& frame, PhotoInfo info);

/// The same for a frame in a GPU's memory, which a session on that GPU reads where it is. It waits for the
/// `cudaStream_t` that writes the frame; null is the default stream. Throws GpuError if there is no GPU.
VELOURS_API Photo borrow_device_photo(const Frame& frame, void* cuda_stream, const PhotoInfo& info);

/// A photo from the bytes of a JPEG, PNG, TIFF, WebP or BMP file.
VELOURS_API Photo decode_photo(std::string bytes, PhotoInfo info);

/// A photo from such a file. Without a `name` it takes the file's.
VELOURS_API Photo open_photo(const std::filesystem::path& file, std::string name = {});

}  // namespace velours
