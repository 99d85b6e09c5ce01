// Requests and replies, so that only server.cpp knows the HTTP library.
#pragma once

#include <nlohmann/json.hpp>

#include <charconv>
#include <locale>
#include <map>
#include <stdexcept>
#include <string>

namespace velours::serve {

using Json = nlohmann::ordered_json;

struct Request {
  std::string method;
  std::string path;
  std::map<std::string, std::string> query;
  std::map<std::string, std::string> headers;  ///< By their names in lower case. Repeated ones are joined by commas.
  std::string body;

  [[nodiscard]] bool only_reads() const { return method == "GET" || method == "HEAD"; }
  /// Each is empty if there is none.
  [[nodiscard]] std::string header(const std::string& name) const {
    return headers.contains(name) ? headers.at(name) : "";
  }
  [[nodiscard]] std::string parameter(const std::string& name) const {
    return query.contains(name) ? query.at(name) : "";
  }
};

struct Reply {
  std::string body;
  std::string type = "application/json";
  int status = 200;
  std::map<std::string, std::string> headers = {};
};

/// Ends a request with a status of its own.
class Refusal : public std::runtime_error {
 public:
  Refusal(int http_status, const std::string& message) : std::runtime_error(message), status(http_status) {}

  int status;
};

/// 0 for an empty text. Throws Refusal, which calls it by `name`.
inline int whole_number(const std::string& text, const std::string& name) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (!text.empty() && (error != std::errc() || end != text.data() + text.size() || number < 0))
    throw Refusal(400, name + " must be a whole number");
  return number;
}

inline std::string lower_case(std::string text) {
  for (char& letter : text) letter = std::tolower(letter, std::locale::classic());
  return text;
}

/// Names need not be UTF-8.
inline std::string text_of(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

inline Reply error_reply(int status, const std::string& message) {
  return {.body = text_of({{"error", message}}), .status = status};
}

}  // namespace velours::serve
