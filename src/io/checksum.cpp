#include "io/checksum.hpp"

#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <fstream>
#include <map>
#include <mutex>

#include "base/files.hpp"

namespace velours {
namespace {

std::string hex(XXH128_hash_t hash) { return fmt::format("{:016x}{:016x}", hash.high64, hash.low64); }

}  // namespace

std::string checksum_of(std::string_view bytes) { return hex(XXH3_128bits(bytes.data(), bytes.size())); }

std::string checksum_of_file(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  XXH3_state_t state;
  XXH3_128bits_reset(&state);
  std::string chunk(std::size_t{1} << 20U, '\0');
  while (stream.read(chunk.data(), std::ssize(chunk)).gcount() > 0) {
    XXH3_128bits_update(&state, chunk.data(), stream.gcount());
  }
  return stream.eof() ? hex(XXH3_128bits_digest(&state)) : "";
}

std::string remembered_checksum(const std::filesystem::path& file) {
  static std::mutex mutex;
  static std::map<std::string, std::pair<std::string, std::string>> known;  // the stamp and the checksum, by path
  const std::string stamp = stamp_of(file);
  const std::scoped_lock lock(mutex);
  auto& entry = known[std::filesystem::absolute(file)];
  if (stamp.empty() || entry.first != stamp) entry = {stamp, checksum_of_file(file)};
  return entry.second;
}

}  // namespace velours
