#include "base/names.hpp"
#include "handles.hpp"
#include "io/checksum.hpp"
#include "quality/report/picture.hpp"

using namespace velours;
using namespace velours::capi;

namespace {

static_assert(static_cast<int>(PixelFormat::bgr) == VELOURS_BGR &&
              static_cast<int>(PixelFormat::rgba) == VELOURS_RGBA &&
              static_cast<int>(PixelFormat::bgra) == VELOURS_BGRA &&
              static_cast<int>(PixelFormat::gray) == VELOURS_GRAY);

PhotoInfo info_of(const char* name, const int64_t* unix_ms) {
  PhotoInfo info{text_or_empty(name)};
  if (unix_ms != nullptr) info.time = Time(std::chrono::milliseconds(*unix_ms));
  return info;
}

Frame frame_of(const velours_frame* frame) {
  const auto [pixels, width, height, stride, format] = need(frame, "frame");
  return {pixels, {width, height}, stride, static_cast<PixelFormat>(format)};
}

velours_photo_info describe(const PhotoInfo& info) {
  return {info.name.c_str(), info.file.c_str(), info.time ? 1 : 0,
          info.time.value_or(Time()).time_since_epoch().count()};
}

velours_status give_photo(velours_photo** out, const auto& make) {
  return guarded_arguments([&] { give(out, make); });
}

}  // namespace

velours_photo::velours_photo(const Photo& held) : photo(held), info(describe(photo.info())) {}

velours_status velours_photo_from_file(const char* file, const char* name, velours_photo** photo) {
  return give_photo(photo, [&] { return open_photo(text(file, "file"), text_or_empty(name)); });
}

velours_status velours_photo_from_bytes(const void* data, size_t size, const char* name, const int64_t* unix_ms,
                                        velours_photo** photo) {
  return give_photo(photo, [&] { return decode_photo(bytes_of(data, size), info_of(name, unix_ms)); });
}

velours_status velours_photo_from_pixels(const velours_frame* frame, const char* name, const int64_t* unix_ms,
                                         velours_photo** photo) {
  return give_photo(photo, [&] { return borrow_photo(frame_of(frame), info_of(name, unix_ms)); });
}

velours_status velours_photo_from_device_pixels(const velours_frame* frame, void* cuda_stream, const char* name,
                                                const int64_t* unix_ms, velours_photo** photo) {
  return give_photo(photo, [&] { return borrow_device_photo(frame_of(frame), cuda_stream, info_of(name, unix_ms)); });
}

velours_status velours_photo_taken(const velours_photo* photo, const int64_t* unix_ms, const char* camera,
                                   velours_photo** taken) {
  return give_photo(taken, [&] {
    const Photo& given = need(photo, "photo").photo;
    PhotoInfo info = given.info();
    if (unix_ms != nullptr) info.time = info_of(nullptr, unix_ms).time;
    if (camera != nullptr) info.camera = camera;
    return given.with_info(std::move(info));
  });
}

velours_status velours_photo_with_bit_depth(const velours_photo* photo, int32_t bits, velours_photo** restated) {
  return give_photo(restated, [&] { return need(photo, "photo").photo.with_bit_depth(bits); });
}

velours_status velours_file_checksum(const char* file, velours_bytes** checksum) {
  return guarded([&] { give(checksum, [&] { return checksum_of_file(text(file, "file")); }); });
}

velours_status velours_find_photos(const char* const* files_or_folders, size_t count, velours_bytes** found_paths) {
  return guarded([&] {
    const auto places = paths(files_or_folders, count, "files_or_folders");
    give(found_paths, [&] {
      std::string found;
      for (const PhotoFile& photo : find_photos(places)) {
        found += photo.path.string() + '\0';
      }
      return found;
    });
  });
}

velours_status velours_photo_describe(const velours_photo* photo, const velours_photo_info** info) {
  return guarded([&] { need(info, "info") = &need(photo, "photo").info; });
}

velours_status velours_photo_camera(const velours_photo* photo, const char** camera) {
  return guarded([&] { need(camera, "camera") = need(photo, "photo").photo.info().camera.c_str(); });
}

velours_status velours_photo_pixels(const velours_photo* photo, velours_frame* frame) {
  return guarded([&] {
    velours_frame& out = need(frame, "frame");
    const Image& image = need(photo, "photo").photo.pixels();
    out = {image.row(0), image.size().width, image.size().height, image.stride(), VELOURS_RGB};
  });
}

velours_status velours_draw(const velours_photo* photo, const velours_value* instances, velours_bytes** svg) {
  return guarded_arguments([&] {
    give(svg, [&] {
      const auto& objects = need(instances, "instances").value.get<Instances>();
      Names classes;
      for (const Instance& instance : objects.items) add_once(classes, instance.class_name);
      std::ranges::sort(classes);
      return report::as_svg(report::draw_picture(need(photo, "photo").photo, objects), report::Palette(classes));
    });
  });
}
