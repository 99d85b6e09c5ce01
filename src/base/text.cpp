#include "base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

namespace velours {
namespace {

constexpr char starts_accent_mark = '\xCC';  // U+0300 to U+033F

/// With one "?" for each letter that is not ASCII, or that bears a separate mark.
std::string ascii_outline(std::string_view text) {
  std::string outline;
  for (const char byte : text) {
    const auto code = static_cast<unsigned char>(byte);
    if (byte == starts_accent_mark && !outline.empty()) outline.pop_back();
    if (code < 0x80) outline += byte;
    if (code >= 0xC0) outline += '?';
  }
  return outline;
}

}  // namespace

std::string three_digits(double number) {
  const int decimals = number > 0 ? std::clamp(2 - static_cast<int>(std::floor(std::log10(number))), 0, 6) : 0;
  return fmt::format("{:.{}f}", number, decimals);
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1), previous(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    std::swap(older, previous);
    std::swap(previous, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string with_unix_line_ends(std::string_view text) {
  std::string unified;
  unified.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!text.substr(i).starts_with("\r\n")) unified += text[i] == '\r' ? '\n' : text[i];
  }
  return unified;
}

bool differ_in_accent_form(std::string_view a, std::string_view b) {
  const auto has_marks = [](std::string_view text) { return text.find(starts_accent_mark) != std::string_view::npos; };
  return has_marks(a) != has_marks(b) && ascii_outline(a) == ascii_outline(b);
}

std::string path_part(std::string_view text) {
  constexpr std::size_t longest = 120;
  std::size_t length = std::min(text.size(), longest);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;  // not inside a UTF-8 letter
  std::string part(text.substr(0, length));
  const auto unsafe = [](char c) {
    return static_cast<unsigned char>(c) < ' ' || std::string_view(R"(/\:*?"<>|)").find(c) != std::string_view::npos;
  };
  std::ranges::replace_if(part, unsafe, '_');
  if (part.starts_with('.')) part.front() = '_';
  return part;
}

bool is_url(std::string_view text) {
  if (text.starts_with("https:/") || text.starts_with("http:/") || text.starts_with("s3:/")) return true;
  const std::size_t end = text.find("://");
  const auto is_in_scheme = [](char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); };
  // One letter is a Windows drive.
  return end != std::string_view::npos && end > 1 && std::ranges::all_of(lower_case(text.substr(0, end)), is_in_scheme);
}

std::string in_quotes(std::string_view text) {
  if (const std::size_t url = text.find(":/"); url != std::string_view::npos) {
    if (text.find_first_of("@?", url) != std::string_view::npos)
      return in_quotes(fmt::format("{}://…", text.substr(0, url)));
  }
  constexpr std::size_t longest = 200;
  return fmt::format("{:?}{}", text.substr(0, longest), text.size() > longest ? "…" : "");
}

std::string listed(std::span<const std::string> names, std::string_view conjunction) {
  constexpr std::size_t most = 12;
  if (names.size() < 2) return names.empty() ? "none" : names.front();
  if (names.size() > most) {
    return fmt::format("{} {} {} more", fmt::join(names.first(most), ", "), conjunction, names.size() - most);
  }
  return fmt::format("{} {} {}", fmt::join(names.first(names.size() - 1), ", "), conjunction, names.back());
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::optional<std::string> nearest(std::string_view word, std::span<const std::string> candidates) {
  constexpr std::size_t longest_slip = 64;
  if (word.size() > longest_slip) return std::nullopt;
  const std::string typed = lower_case(word);
  const std::size_t tolerance = std::max<std::size_t>(1, word.size() / 3);

  std::optional<std::string> best;
  std::size_t best_distance = tolerance + 2;
  for (const std::string& candidate : candidates) {
    if (candidate.size() > longest_slip) continue;
    const std::string meant = lower_case(candidate);
    std::size_t distance = edit_distance(typed, meant);
    if (distance > tolerance) {
      // A part of the name, such as "score" for "min_score", ranks just below a true slip.
      const bool part = typed.size() >= 3 && meant.find(typed) != std::string::npos;
      if (!part) continue;
      distance = tolerance + 1;
    }
    if (distance < best_distance) std::tie(best, best_distance) = std::pair(candidate, distance);
  }
  return best;
}

std::string unknown(std::string_view what, std::string_view word, std::span<const std::string> candidates) {
  const std::string problem = fmt::format("unknown {} {}", what, in_quotes(word));
  if (word.find_first_of(",;") != std::string_view::npos) return problem + "; write a list as [a, b]";
  if (candidates.empty()) return problem + "; there is none to choose from here";
  for (const std::string& candidate : candidates) {
    if (!differ_in_accent_form(word, candidate)) continue;
    return fmt::format("{}; {} encodes its accents in another way, so copy it from there", problem,
                       in_quotes(candidate));
  }
  if (const auto meant = nearest(word, candidates)) return problem + "; did you mean " + in_quotes(*meant) + "?";
  return problem + "; use " + listed(candidates, "or");
}

}  // namespace velours
