#include "photo/orientation.hpp"

#include <libexif/exif-data.h>

#include <cerrno>
#include <memory>
#include <new>
#include <string>

#include "photo/opencv.hpp"

namespace velours::photo {
namespace {

/// Orientations 5 to 8 are 1 to 4 after a transposition.
bool is_transposed(int orientation) { return orientation >= 5 && orientation <= 8; }

}  // namespace

int exif_orientation(std::string_view exif) {
  if (exif.empty()) return 1;
  std::string block(exif.starts_with(exif_prefix) ? "" : exif_prefix);
  block += exif;

  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(exif_data_new(), exif_data_unref);
  if (!data) throw std::bad_alloc();
  exif_data_unset_option(data.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  errno = 0;
  exif_data_load_data(data.get(), reinterpret_cast<const unsigned char*>(block.data()),
                      static_cast<unsigned>(block.size()));

  // Only the first directory: the next one describes the thumbnail.
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr && errno == ENOMEM) throw std::bad_alloc();  // libexif leaves out what it has no memory for
  if (entry == nullptr || entry->size < exif_format_get_size(entry->format)) return 1;
  const ExifByteOrder order = exif_data_get_byte_order(data.get());
  if (entry->format == EXIF_FORMAT_SHORT) return exif_get_short(entry->data, order);
  if (entry->format == EXIF_FORMAT_LONG) return exif_get_slong(entry->data, order);
  return 1;
}

bool is_upright(int orientation) { return orientation < 2 || orientation > 8; }

Size upright_size(Size stored, int orientation) {
  return is_transposed(orientation) ? Size{stored.height, stored.width} : stored;
}

Image upright(const Image& image, int orientation) {
  if (is_upright(orientation)) return image;
  const bool transposed = is_transposed(orientation);
  const int mirroring = transposed ? orientation - 4 : orientation;
  return make_image(upright_size(image.size(), orientation), [&](cv::Mat& output) {
    constexpr int left_right = 1;
    constexpr int both_ways = -1;
    constexpr int top_bottom = 0;
    if (transposed) cv::transpose(as_mat(image), output);
    const cv::Mat input = transposed ? output : as_mat(image);
    if (mirroring == 2) cv::flip(input, output, left_right);
    if (mirroring == 3) cv::flip(input, output, both_ways);
    if (mirroring == 4) cv::flip(input, output, top_bottom);
  });
}

}  // namespace velours::photo
