#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "velours/capture.hpp"
#include "velours/image.hpp"

namespace velours {

struct Review;

/// A host may give the time and the camera. For summaries, a session fills in those that it did not: docs/time.md.
struct PhotoInfo {
  std::string name;                 ///< What results and reports call the photo.
  std::filesystem::path file = {};  ///< Empty if it did not come from one.
  std::optional<Time> time = {};
  std::string camera = {};
  bool camera_is_guessed = false;  ///< From the folder, EXIF and size, as nothing named it.
  TimeDoubt time_doubt = TimeDoubt::none;
  std::string zone = {};                      ///< Of the plant's clocks, such as "Europe/Paris". A session fills it in.
  std::shared_ptr<const Review> review = {};  ///< Its part in audits and corrections. A job fills it in.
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
  static constexpr int least_bit_depth = 8;
  static constexpr int greatest_bit_depth = 16;

  struct Borrowed {
    Frame frame;
    std::optional<int> gpu = {};  ///< The one whose memory the frame is in.
  };

  struct Loaded {
    Loaded(Image pixels = {}, std::string time = {}, std::string model = {}, int turn = 1)
        : image(std::move(pixels)), camera_time(std::move(time)), camera_model(std::move(model)), orientation(turn) {}

    Image image;
    std::string camera_time;
    std::string camera_model;
    int orientation;
  };

  Photo(PhotoInfo info, std::function<Loaded()> load, std::optional<Borrowed> borrowed = std::nullopt);
  /// For a file that may have 16 bits a sample. `decode` gets the bit depth that was stated, or 0.
  static Photo from_decoder(PhotoInfo info, std::function<Loaded(int bit_depth)> decode);

  [[nodiscard]] const PhotoInfo& info() const { return *info_; }
  [[nodiscard]] const std::string& name() const { return info_->name; }
  /// Both throw PhotoError if the photo cannot be read. Only `pixels` copies a frame from a GPU.
  [[nodiscard]] Size size() const;
  [[nodiscard]] const Image& pixels() const;
  /// EXIF's DateTimeOriginal, such as "2008-05-30 15:56:01", with its offset if it has one. Empty without.
  [[nodiscard]] std::string camera_time() const;
  /// EXIF's make, model and serial number, as far as it has them.
  [[nodiscard]] std::string camera_model() const;
  /// The EXIF orientation that was undone to make it upright, or 1.
  [[nodiscard]] int orientation() const;
  /// The host's frame, if the photo is one.
  [[nodiscard]] const std::optional<Borrowed>& borrowed() const;

  [[nodiscard]] Photo with_info(PhotoInfo info) const;
  /// States how many bits the camera uses in a 16-bit file: 12 if white is 4095. Other photos stay as they are. A
  /// session does this for a pipeline with a `bit_depth` step. Throws Error unless it is from 8 to 16.
  [[nodiscard]] Photo with_bit_depth(int bits) const;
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

/// A photo from the bytes of a JPEG, PNG, TIFF, WebP, BMP, PGM or PPM file.
VELOURS_API Photo decode_photo(std::string bytes, PhotoInfo info);

/// A photo from such a file. Without a `name` it takes the file's.
VELOURS_API Photo open_photo(const std::filesystem::path& file, std::string name = {});

}  // namespace velours
