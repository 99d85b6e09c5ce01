#include "report/html.hpp"

#include "data/json.hpp"

namespace velours::report {

std::string escaped(std::string_view text) {
  // File names need not be UTF-8. The JSON library replaces the bytes that are not.
  const auto valid = Json::parse(json_text(text)).get<std::string>();
  std::string safe;
  for (const char letter : valid) {
    if (std::string_view("<>&\"'").find(letter) == std::string_view::npos) {
      safe += letter;
    } else {
      safe += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return safe;
}

}  // namespace velours::report
