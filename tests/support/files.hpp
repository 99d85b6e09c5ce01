#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>

namespace velours::test {

/// A file or folder of the public data sets. Without VELOURS_DATA it says that the test is skipped.
inline std::optional<std::filesystem::path> real_data(const std::filesystem::path& name) {
  if (const char* root = std::getenv("VELOURS_DATA")) return root / name;
  MESSAGE("skipped: VELOURS_DATA is not set");
  return std::nullopt;
}

inline std::string contents(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  REQUIRE_MESSAGE(stream.is_open(), "cannot open ", file.string());
  return {std::istreambuf_iterator<char>(stream), {}};
}

/// A 4×4 BMP of one grey.
inline std::string bitmap_file(int grey) {
  std::string bytes = "BM";
  for (const int field : {102, 0, 54, 40, 4, 4, 0x180001, 0, 48, 0, 0, 0, 0}) {
    for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(field >> shift);
  }
  return bytes.append(48, static_cast<char>(grey));
}

/// A folder that is removed with the object.
class Scratch {
 public:
  Scratch() {
    std::string pattern = std::filesystem::temp_directory_path() / "velours-XXXXXX";
    REQUIRE(mkdtemp(pattern.data()) != nullptr);
    path_ = std::filesystem::canonical(pattern);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

  std::filesystem::path write(const std::filesystem::path& name, std::string_view bytes) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << bytes;
    return path_ / name;
  }

 private:
  std::filesystem::path path_;
};

}  // namespace velours::test
