#include "base/files.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <locale>

#include "base/text.hpp"
#include "velours/error.hpp"

namespace velours {
namespace {

/// How many bytes at the start are UTF-8.
std::size_t utf8_length(std::string_view bytes) {
  constexpr std::size_t letters_at_once = 1 << 20;  // the facet counts in an int
  const auto& utf8 = std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  const auto* start = reinterpret_cast<const char8_t*>(bytes.data());
  std::mbstate_t state{};
  std::size_t length = 0;
  while (const int more = utf8.length(state, start + length, start + bytes.size(), letters_at_once)) length += more;
  return length;
}

}  // namespace

std::string read_file(const std::filesystem::path& file, std::size_t max_bytes) {
  std::error_code error;
  const auto size = std::filesystem::file_size(file, error);
  if (error) throw Error("the file cannot be read: " + lower_case(error.message()));
  if (size > max_bytes) throw Error(fmt::format("the file is larger than the limit of {} MiB", max_bytes >> 20U));

  std::string bytes(size, '\0');
  std::ifstream stream(file, std::ios::binary);
  errno = stream ? EIO : errno;
  if (!stream.read(bytes.data(), static_cast<std::streamsize>(size))) {
    throw Error("the file cannot be read: " + system_reason());
  }
  return bytes;
}

std::string stamp_of(const std::filesystem::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return {};
  // The status time gives away a file that was replaced with its old date kept.
  return fmt::format("{} {}.{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                     status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

std::string_view size_part_of(std::string_view stamp) { return stamp.substr(0, stamp.find(' ') + 1); }

std::int64_t written_second_in(std::string_view stamp) {
  stamp.remove_prefix(size_part_of(stamp).size());
  constexpr double furthest = 1e12;  // a server's stamp may hold any number
  return static_cast<std::int64_t>(
      std::clamp(parse_number(stamp.substr(0, stamp.find('.'))).value_or(0), -furthest, furthest));
}

std::string light_stamp_of(const std::filesystem::path& file) {
  const std::string stamp = stamp_of(file);
  return stamp.substr(0, stamp.rfind(' '));
}

std::string_view as_text(std::string_view bytes) {
  if (bytes.find('\0') != std::string_view::npos) throw Error("the file is not UTF-8 text; save it as UTF-8");
  if (const std::size_t length = utf8_length(bytes); length < bytes.size()) {
    throw Error(fmt::format("line {} is not UTF-8 text; save the file as UTF-8",
                            std::ranges::count(bytes.substr(0, length), '\n') + 1));
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  return bytes.starts_with(byte_order_mark) ? bytes.substr(byte_order_mark.size()) : bytes;
}

std::string system_reason() { return lower_case(std::generic_category().message(errno)); }

}  // namespace velours
