// Decodes a file and writes it to stdout as a PPM, for comparison with Pillow, or says what its header promises.
// On failure it writes the reason there instead, so that anything on stderr comes from a codec.
#include <sys/resource.h>
#include <unistd.h>

#include <exception>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>

#include "io/photo/decode.hpp"
#include "velours/error.hpp"

namespace {

void leave_spare_memory(rlim_t spare_bytes) {
  rlim_t pages_in_use = 0;
  std::ifstream("/proc/self/statm") >> pages_in_use;
  const rlim_t bytes = pages_in_use * sysconf(_SC_PAGESIZE) + spare_bytes;
  const rlimit limit{bytes, bytes};
  setrlimit(RLIMIT_AS, &limit);
}

}  // namespace

int main(int argc, char** argv) try {
  std::ifstream file(argc > 1 ? argv[1] : "", std::ios::binary);
  if (!file) {
    std::cerr << "usage: photo_probe FILE [SPARE_BYTES | header]\n";
    return 2;
  }
  std::string bytes(std::filesystem::file_size(argv[1]), '\0');  // growing it would leave freed memory to decode in
  file.read(bytes.data(), std::ssize(bytes));
  if (argc > 2 && std::string_view(argv[2]) == "header") {
    const velours::photo::Header header = velours::photo::read_header(bytes);
    std::cout << header.size.width << ' ' << header.size.height << ' ' << header.peak_bytes;
    return 0;
  }
  if (argc > 2) leave_spare_memory(std::stoul(argv[2]));
  const velours::Image image = velours::photo::decode(bytes);
  const auto [width, height] = image.size();
  std::cout << "P6\n" << width << ' ' << height << "\n255\n";
  for (int y = 0; y < height; ++y) {
    std::cout.write(reinterpret_cast<const char*>(image.row(y)), std::streamsize{width} * velours::Image::channels);
  }
  return 0;
} catch (const velours::OutOfMemory& error) {
  std::cout << "OutOfMemory: " << error.what();
  return 1;
} catch (const velours::PhotoError& error) {
  std::cout << error.what();
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what();
  return 2;
}
