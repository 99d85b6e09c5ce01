// Decodes a file and writes it to stdout as a PPM, for comparison with Pillow.
// On failure it writes the reason there instead, so that anything on stderr comes from a codec.
#include <sys/resource.h>
#include <unistd.h>

#include <exception>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

#include "photo/decode.hpp"

namespace {

void leave_spare_memory(rlim_t megabytes) {
  rlim_t pages_in_use = 0;
  std::ifstream("/proc/self/statm") >> pages_in_use;
  const rlim_t bytes = pages_in_use * sysconf(_SC_PAGESIZE) + (megabytes << 20);
  const rlimit limit{bytes, bytes};
  setrlimit(RLIMIT_AS, &limit);
}

}  // namespace

int main(int argc, char** argv) try {
  std::ifstream file(argc > 1 ? argv[1] : "", std::ios::binary);
  if (!file) {
    std::cerr << "usage: photo_probe FILE [SPARE_MEGABYTES]\n";
    return 2;
  }
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  if (argc > 2) leave_spare_memory(std::stoul(argv[2]));
  const velours::Image image = velours::photo::decode(bytes);
  const auto [width, height] = image.size();
  std::cout << "P6\n" << width << ' ' << height << "\n255\n";
  for (int y = 0; y < height; ++y) {
    std::cout.write(reinterpret_cast<const char*>(image.row(y)), std::streamsize{width} * velours::Image::channels);
  }
  return 0;
} catch (const std::exception& error) {
  std::cout << error.what();
  return 1;
}
