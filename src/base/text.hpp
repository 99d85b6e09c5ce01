#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace velours {

/// A finite number in C's notation, whatever the locale.
std::optional<double> parse_number(std::string_view text);

/// Lowers A to Z, whatever the locale.
std::string lower_case(std::string_view text);

/// Without white space at either end.
std::string_view trimmed(std::string_view text);

std::vector<std::string_view> split(std::string_view text, char separator);

/// Lines may end in LF, CRLF or CR.
std::string with_unix_line_ends(std::string_view text);

/// Whether two names look alike, but only one has its accents as separate marks, as macOS writes file names.
bool differ_in_accent_form(std::string_view a, std::string_view b);

/// Whether it starts with a scheme and `://`, or is a URL of ours that has lost a slash as a path.
bool is_url(std::string_view text);

/// In quotes, with control characters escaped, and a URL's credentials and the end of a very long text left out.
std::string in_quotes(std::string_view text);

/// Text as one part of a path on any common file system. Different texts may come out the same.
std::string path_part(std::string_view text);

/// "a, b and c", cut short after a dozen.
std::string listed(std::span<const std::string> names, std::string_view conjunction = "and");

/// "1 photo", "2 photos".
std::string counted(std::size_t count, std::string_view noun);

/// At least three digits, and no exponent: "0.0421", "42.1", "4210".
std::string three_digits(double number);

/// Edits from `a` to `b`, where swapping two neighbours is one.
std::size_t edit_distance(std::string_view a, std::string_view b);

/// The candidate that `word` is most likely a slip for, if any is near.
std::optional<std::string> nearest(std::string_view word, std::span<const std::string> candidates);

/// `unknown class "metl"; did you mean "metal"?`, or the choices if none is near.
std::string unknown(std::string_view what, std::string_view word, std::span<const std::string> candidates);

}  // namespace velours
