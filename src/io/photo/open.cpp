#include "io/photo/open.hpp"

#include "base/files.hpp"
#include "base/host_memory.hpp"
#include "io/photo/decode.hpp"
#include "velours/error.hpp"
#include "velours/photo.hpp"

namespace velours {
namespace {

Photo::Loaded decode_if_it_fits(std::string_view bytes) {
  const photo::Header header = photo::read_header(bytes);
  expect_host_room(header.peak_bytes);
  return {photo::decode(bytes), header.camera_time, header.camera_model};
}

}  // namespace

std::string photo::read_photo_file(const std::filesystem::path& file) {
  try {
    return read_file(file, max_file_bytes);
  } catch (const Error& error) {
    throw PhotoError(error.what());
  }
}

Photo decode_photo(std::string bytes, PhotoInfo info) {
  return {std::move(info), [encoded = std::move(bytes)] { return decode_if_it_fits(encoded); }};
}

Photo open_photo(const std::filesystem::path& file, std::string name) {
  if (name.empty()) name = file.filename();
  return {{std::move(name), file}, [file] { return decode_if_it_fits(photo::read_photo_file(file)); }};
}

}  // namespace velours
