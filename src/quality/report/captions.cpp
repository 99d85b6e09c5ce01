#include "quality/report/captions.hpp"

#include "quality/time/dater.hpp"
#include "quality/time/zone.hpp"

namespace velours::report {
namespace {

/// At or before `at`, so that no UTF-8 letter is cut.
std::size_t start_of_letter(const std::string& text, std::size_t at) {
  while (at > 0 && (text[at] & 0xC0) == 0x80) --at;
  return at;
}

}  // namespace

Captions::Captions(const std::string& zone) : zone_(find_zone(zone).value_or(local_zone())) {}

std::string Captions::of(const std::string& photo, std::optional<Time> time) const {
  if (time) return absl::FormatTime("%Y-%m-%d %H:%M:%S", timing::to_moment(*time), zone_);
  constexpr std::size_t longest = 44;
  if (photo.size() <= longest) return photo;
  std::string file = photo.substr(photo.rfind('/') + 1);
  if (file.size() <= longest) return file;
  constexpr std::size_t at_the_end = 12;
  return file.substr(0, start_of_letter(file, longest - at_the_end)) + "…" +
         file.substr(start_of_letter(file, file.size() - at_the_end));
}

}  // namespace velours::report
