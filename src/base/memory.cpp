#include "velours/memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "velours/error.hpp"

namespace velours {

std::string_view to_string(MemoryMove::Kind kind) {
  constexpr std::array names{"free_caches",  "smaller_pieces", "larger_pieces", "unload_models",
                             "wait_for_gpu", "to_cpu",         "to_gpu",        "stop_prefetch"};
  const auto index = static_cast<std::size_t>(kind);
  return index < names.size() ? names[index] : "other";
}

std::string bytes_text(std::int64_t bytes) {
  const double megabytes = static_cast<double>(std::max<std::int64_t>(bytes, 0)) / 1e6;
  return megabytes < 10'000 ? fmt::format("{:.0f} MB", megabytes) : fmt::format("{:.1f} GB", megabytes / 1e3);
}

std::int64_t parse_memory_size(std::string_view text) {
  if (text.find(',') != std::string_view::npos) throw Error("write decimals with a point");
  std::map<std::string, double> units{{"", 1}, {"b", 1}};
  double decimal = 1;
  double binary = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    units[prefix + "b"] = decimal *= 1000;
    units[prefix] = units[prefix + "i"] = units[prefix + "ib"] = binary *= 1024;
  }
  const std::size_t digits = text.find_last_of("0123456789.") + 1;
  const auto unit = units.find(lower_case(trimmed(text.substr(digits))));
  const double bytes =
      unit == units.end() ? 0 : unit->second * parse_number(trimmed(text.substr(0, digits))).value_or(0);
  if (bytes < 1e6 || bytes >= 1e18) throw Error("give a size with its unit, such as 800MB or 1.5G");
  return static_cast<std::int64_t>(bytes);
}

}  // namespace velours
