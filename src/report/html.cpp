#include "report/html.hpp"

#include "data/json.hpp"

namespace velours::report {

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : valid_utf8(text)) {
    if (std::string_view("<>&\"'").find(letter) == std::string_view::npos) {
      safe += letter;
    } else {
      safe += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return safe;
}

}  // namespace velours::report
