#include "io/photo/exif.hpp"

#include <libexif/exif-data.h>

#include <cerrno>
#include <memory>
#include <new>

#include "base/text.hpp"

namespace velours::photo {
namespace {

int orientation_in(ExifData& data) {
  // Only the first directory: the next one describes the thumbnail.
  const ExifEntry* entry = exif_content_get_entry(data.ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->size < exif_format_get_size(entry->format)) return 1;
  const ExifByteOrder order = exif_data_get_byte_order(&data);
  if (entry->format == EXIF_FORMAT_SHORT) return exif_get_short(entry->data, order);
  if (entry->format == EXIF_FORMAT_LONG) return exif_get_slong(entry->data, order);
  return 1;
}

std::string_view text_in(ExifData& data, ExifTag tag, ExifIfd directory = EXIF_IFD_EXIF) {
  const ExifEntry* entry = exif_content_get_entry(data.ifd[directory], tag);
  if (entry == nullptr || entry->data == nullptr) return {};
  return {reinterpret_cast<const char*>(entry->data), entry->size};
}

}  // namespace

Exif read_exif(std::string_view exif) {
  if (exif.empty()) return {};
  std::string block(exif.starts_with(exif_prefix) ? "" : exif_prefix);
  block += exif;

  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(exif_data_new(), exif_data_unref);
  if (!data) throw std::bad_alloc();
  exif_data_unset_option(data.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_unset_option(data.get(), EXIF_DATA_OPTION_IGNORE_UNKNOWN_TAGS);  // some versions do not know the offset
  errno = 0;
  exif_data_load_data(data.get(), reinterpret_cast<const unsigned char*>(block.data()),
                      static_cast<unsigned>(block.size()));
  if (errno == ENOMEM) throw std::bad_alloc();  // libexif leaves out what it has no memory for

  return {orientation_in(*data),
          camera_time_of(text_in(*data, EXIF_TAG_DATE_TIME_ORIGINAL), text_in(*data, EXIF_TAG_OFFSET_TIME_ORIGINAL)),
          camera_model_of(text_in(*data, EXIF_TAG_MAKE, EXIF_IFD_0), text_in(*data, EXIF_TAG_MODEL, EXIF_IFD_0),
                          text_in(*data, EXIF_TAG_BODY_SERIAL_NUMBER))};
}

std::string camera_time_of(std::string_view date_and_time, std::string_view offset) {
  constexpr std::string_view form = "2008:05:30 15:56:01";
  constexpr std::string_view offset_form = "+02:00";
  // A camera whose clock was never set writes blanks or zeros.
  if (date_and_time.size() < form.size() || date_and_time.find_first_of("123456789") != 0) return {};
  std::string time(date_and_time.substr(0, form.size()));
  time[4] = time[7] = '-';
  if (offset.size() >= offset_form.size() && offset.find_first_of("+-") == 0)
    time += offset.substr(0, offset_form.size());
  return time;
}

std::string camera_model_of(std::string_view make, std::string_view model, std::string_view serial_number) {
  constexpr std::size_t longest = 64;
  std::string words;
  for (const std::string_view field : {make, model, serial_number}) {
    const std::string_view text = trimmed(field.substr(0, std::min(field.find('\0'), longest)));
    if (text.starts_with(words)) words.clear();  // many makers repeat their name in the model
    if (!words.empty() && !text.empty()) words += ' ';
    words += text;
  }
  return words;
}

}  // namespace velours::photo
