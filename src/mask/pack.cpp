// The stored form of a mask: varints for the version, the width, the height and the number of runs; for each run,
// varints for how y, x0 and x1 differ from the run before, the last two zigzagged; then four bytes of FNV-1a over all
// that, lowest first.
#include <fmt/format.h>

#include <utility>

#include "base/varint.hpp"
#include "velours/error.hpp"
#include "velours/mask.hpp"

namespace velours {
namespace {

constexpr std::uint64_t version = 1;
constexpr std::size_t checksum_bytes = 4;
constexpr std::size_t least_run_bytes = 3;

void require_intact(bool intact) {
  if (!intact) throw Error("the stored mask is damaged");
}

std::string checksum(std::string_view bytes) {
  std::uint32_t hash = 2166136261U;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
  std::string result;
  for (std::size_t i = 0; i < checksum_bytes; ++i) result.push_back(static_cast<char>(hash >> (8 * i)));
  return result;
}

void write_signed(std::int32_t number, std::string& bytes) {
  append_varint(number < 0 ? -2 * number - 1 : 2 * number, bytes);
}

std::uint64_t read_unsigned(std::string_view& bytes) {
  const std::optional<std::uint64_t> number = take_varint(bytes);
  require_intact(number.has_value());
  return *number;
}

std::int32_t read_at_most(std::int32_t limit, std::string_view& bytes) {
  const std::uint64_t number = read_unsigned(bytes);
  require_intact(std::cmp_less_equal(number, limit));
  return static_cast<std::int32_t>(number);
}

std::int32_t read_signed(std::string_view& bytes) {
  const std::int32_t number = read_at_most(2 * Mask::max_side, bytes);
  return number % 2 == 0 ? number / 2 : -(number + 1) / 2;
}

}  // namespace

std::string pack_mask(const Mask& mask) {
  std::string bytes;
  append_varint(version, bytes);
  append_varint(mask.size().width, bytes);
  append_varint(mask.size().height, bytes);
  append_varint(mask.runs().size(), bytes);
  Run previous;
  for (const Run& run : mask.runs()) {
    append_varint(run.y - previous.y, bytes);
    write_signed(run.x0 - previous.x0, bytes);
    write_signed(run.x1 - previous.x1, bytes);
    previous = run;
  }
  bytes += checksum(bytes);
  return bytes;
}

Mask unpack_mask(std::string_view bytes) {
  require_intact(bytes.size() > checksum_bytes);
  std::string_view body = bytes.substr(0, bytes.size() - checksum_bytes);
  require_intact(bytes.ends_with(checksum(body)));
  if (const std::uint64_t found = read_unsigned(body); found != version) {
    throw Error(fmt::format("the stored mask has format {}, and this Velours reads only format {}", found, version));
  }

  const int width = read_at_most(Mask::max_side, body);
  const int height = read_at_most(Mask::max_side, body);
  const std::uint64_t count = read_unsigned(body);
  require_intact(count <= body.size() / least_run_bytes);

  std::vector<Run> runs(count);
  Run previous;
  for (Run& run : runs) {
    run.y = previous.y + read_at_most(height - 1 - previous.y, body);
    run.x0 = previous.x0 + read_signed(body);
    run.x1 = previous.x1 + read_signed(body);
    const bool shares_row = &run != runs.data() && run.y == previous.y;
    require_intact(run.x0 >= (shares_row ? previous.x1 + 1 : 0) && run.x0 < run.x1 && run.x1 <= width);
    previous = run;
  }
  require_intact(body.empty());
  return Mask::from_runs({width, height}, std::move(runs));
}

}  // namespace velours
