#include "base/frame.hpp"
#include "device/cuda/runtime.hpp"

namespace velours {

Photo borrow_device_photo(const Frame& frame, void* cuda_stream, const PhotoInfo& info) {
  expect_sound(frame);
  const int gpu = cuda::await_frame(frame, cuda_stream);
  const auto download = [frame, gpu] {
    if (frame.format == PixelFormat::rgb) {
      return Image::make(frame.size, [&](std::uint8_t* out) { cuda::download_frame(out, frame, gpu); });
    }
    std::vector<std::uint8_t> bytes(row_bytes(frame) * frame.size.height);
    cuda::download_frame(bytes.data(), frame, gpu);
    return to_rgb({bytes.data(), frame.size, row_bytes(frame), frame.format});
  };
  return {info, download, Photo::Borrowed{frame, gpu}};
}

}  // namespace velours
