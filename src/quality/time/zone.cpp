#include "quality/time/zone.hpp"

#include <absl/strings/strip.h>

#include "base/environment.hpp"
#include "base/loaded_file.hpp"

namespace velours {
namespace {

std::filesystem::path bundled_zones() {
  return file_holding(&find_zone).replace_filename("../share/velours/zoneinfo/");
}

}  // namespace

std::optional<absl::TimeZone> find_zone(const std::string& name) {
  // Abseil would also take a file's path, or the machine's own zone.
  if (name.empty() || name.find_first_of(".:") != std::string::npos || name.starts_with('/') || name == "localtime")
    return std::nullopt;
  absl::TimeZone zone;
  if (absl::LoadTimeZone(name, &zone) || absl::LoadTimeZone((bundled_zones() / name).string(), &zone)) return zone;
  return std::nullopt;
}

std::string name_of(absl::TimeZone zone) {
  static const std::string folder = bundled_zones();
  return std::string(absl::StripPrefix(zone.name(), folder));
}

absl::TimeZone local_zone() { return find_zone(from_environment({"TZ"})).value_or(absl::LocalTimeZone()); }

}  // namespace velours
