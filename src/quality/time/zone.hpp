#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>

namespace velours {

/// The zone of an IANA name, from the system's tzdata, which is kept up to date, or else from a package's own copy.
std::optional<absl::TimeZone> find_zone(const std::string& name);

/// Its IANA name, wherever it was found.
std::string name_of(absl::TimeZone zone);

/// The machine's zone. One that `TZ` names is found as above.
absl::TimeZone local_zone();

}  // namespace velours
