#include "cli/terminal.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace velours::cli {
namespace {

bool in_json = false;

std::string json_line(std::string_view message, std::optional<LogLevel> level) {
  const nlohmann::ordered_json line{{"time", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))},
                                    {"level", !level                       ? "error"
                                              : level == LogLevel::warning ? "warning"
                                                                           : "info"},
                                    {"message", message}};
  return line.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
}

std::size_t letters_in(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe(text);
  std::ranges::replace_if(safe, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return safe;
}

void complain(std::string_view message, std::optional<LogLevel> level) {
  std::fflush(stdout);
  std::fputs(((in_json ? json_line(message, level) : printable(message)) + "\n").c_str(), stderr);
}

void complain_in_json() { in_json = true; }

bool complains_in_json() { return in_json; }

void print_table(const std::vector<std::vector<std::string>>& rows, std::string_view alignment) {
  std::vector<std::size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], letters_in(row[i]));
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - letters_in(row[i]), ' ');
      line += (alignment[i] == '>' ? padding + printable(row[i]) : printable(row[i]) + padding) + "   ";
    }
    fmt::print("{}\n", line.erase(line.find_last_not_of(' ') + 1));
  }
}

void print_wrapped(std::string_view text, std::size_t indent) {
  const std::size_t room = 100 - indent;
  while (!text.empty()) {
    const std::size_t end = std::min(text.size(), text.size() <= room ? room : text.rfind(' ', room));
    fmt::print("{:{}}{}\n", "", indent, text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
}

}  // namespace velours::cli
