// Preloaded, this prints how many packets the program sent to FFmpeg's decoders.
extern "C" {
#include <libavcodec/avcodec.h>
}
#include <dlfcn.h>

#include <atomic>
#include <cstdio>

namespace {

std::atomic<int> count = 0;

[[gnu::destructor]] void print_count() { std::fprintf(stderr, "packets: %d\n", count.load()); }

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int avcodec_send_packet(AVCodecContext* codec, const AVPacket* packet) {
  static const auto real = reinterpret_cast<decltype(&avcodec_send_packet)>(dlsym(RTLD_NEXT, "avcodec_send_packet"));
  if (packet != nullptr && avcodec_is_open(codec) != 0) ++count;
  return real(codec, packet);
}
