#include "quality/time/zone.hpp"

#include "base/environment.hpp"
#include "base/loaded_file.hpp"

namespace velours {

std::optional<absl::TimeZone> find_zone(const std::string& name) {
  // Abseil would also take a file's path, or the machine's own zone.
  if (name.empty() || name.find_first_of(".:") != std::string::npos || name.starts_with('/') || name == "localtime")
    return std::nullopt;
  const auto bundled = file_holding(&find_zone).replace_filename("../share/velours/zoneinfo") / name;
  absl::TimeZone zone;
  if (absl::LoadTimeZone(name, &zone) || absl::LoadTimeZone(bundled.string(), &zone)) return zone;
  return std::nullopt;
}

absl::TimeZone local_zone() { return find_zone(from_environment({"TZ"})).value_or(absl::LocalTimeZone()); }

}  // namespace velours
