#include "io/photo/open.hpp"

#include "base/files.hpp"
#include "base/host_memory.hpp"
#include "io/photo/decode.hpp"
#include "velours/error.hpp"
#include "velours/photo.hpp"

namespace velours {
namespace {

Photo::Loaded decode_if_it_fits(std::string_view bytes, int bit_depth) {
  const photo::Header header = photo::read_header(bytes);
  expect_host_room(header.peak_bytes);
  return {photo::decode(bytes, bit_depth), header.camera_time, header.camera_model, header.orientation};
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
  return Photo::from_decoder(
      std::move(info), [encoded = std::move(bytes)](int bit_depth) { return decode_if_it_fits(encoded, bit_depth); });
}

Photo open_photo(const std::filesystem::path& file, std::string name) {
  if (name.empty()) name = file.filename();
  return Photo::from_decoder({std::move(name), file}, [file](int bit_depth) {
    return decode_if_it_fits(photo::read_photo_file(file), bit_depth);
  });
}

}  // namespace velours
