#include "quality/mail/message.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <absl/time/clock.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <random>

#include "base/json.hpp"
#include "base/text.hpp"

namespace velours::mail {
namespace {

bool is_made_of(std::string_view text, std::string_view marks) {
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char letter) {
    return absl::ascii_isalnum(letter) || marks.find(static_cast<char>(letter)) != std::string_view::npos;
  });
}

/// On one line. Anything but letters, digits and `plain_marks` makes it RFC 2047's encoded words.
std::string header_text(std::string_view given, std::string_view plain_marks) {
  std::string text = valid_utf8(given);
  std::ranges::replace_if(text, [](unsigned char letter) { return absl::ascii_iscntrl(letter); }, ' ');
  constexpr std::size_t longest_plain = 500;
  if (text.size() <= longest_plain && is_made_of(text, plain_marks)) return text;

  constexpr std::size_t longest_word = 39;
  std::vector<std::string> words;
  for (std::size_t at = 0, length = 0; at < text.size(); at += length) {
    length = std::min(longest_word, text.size() - at);
    while ((text[at + length] & 0xC0) == 0x80) --length;  // not inside a letter
    words.push_back("=?utf-8?B?" + absl::Base64Escape(text.substr(at, length)) + "?=");
  }
  return fmt::format("{}", fmt::join(words, "\r\n "));
}

std::string header_of(const Mailbox& mailbox) {
  return mailbox.name.empty() ? mailbox.address
                              : fmt::format("{} <{}>", header_text(mailbox.name, " -_"), mailbox.address);
}

/// Base64 cannot hold the boundary, whatever the contents.
std::string part_of(std::string_view type, const std::string& disposition, const std::string& contents) {
  std::string part = fmt::format(
      "--=_velours\r\nContent-Type: {}; charset=utf-8\r\nContent-Disposition: {}\r\nContent-Transfer-Encoding: "
      "base64\r\n\r\n",
      type, disposition);
  constexpr std::size_t bytes_per_line = 57;
  for (std::size_t at = 0; at < contents.size(); at += bytes_per_line) {
    part += absl::Base64Escape(contents.substr(at, bytes_per_line)) + "\r\n";
  }
  return part;
}

std::string attachment_named(std::string_view name) {
  if (is_made_of(name, "._-")) return fmt::format("attachment; filename=\"{}\"", name);
  std::string disposition = "attachment; filename*=utf-8''";
  for (const unsigned char byte : name) disposition += fmt::format("%{:02X}", byte);
  return disposition;
}

std::string stamp_headers(const Mailbox& from) {
  // The names of days and months must not follow the host's locale.
  constexpr std::string_view months = "JanFebMarAprMayJunJulAugSepOctNovDec";
  const absl::Time now = absl::Now();
  const absl::CivilSecond utc = absl::ToCivilSecond(now, absl::UTCTimeZone());
  return fmt::format(
      "Date: {} {} {} {:02}:{:02}:{:02} +0000\r\nMessage-ID: <{}.{}.velours{}>\r\nAuto-Submitted: auto-generated\r\n",
      utc.day(), months.substr(std::size_t{3} * (utc.month() - 1), 3), utc.year(), utc.hour(), utc.minute(),
      utc.second(), absl::ToUnixMicros(now), std::random_device()(), from.address.substr(from.address.find('@')));
}

}  // namespace

std::optional<Mailbox> Mailbox::read(std::string_view text) {
  text = trimmed(text);
  std::string_view name;
  if (const std::size_t open = text.rfind('<'); open != std::string_view::npos && text.ends_with('>')) {
    name = trimmed(text.substr(0, open));
    text = text.substr(open + 1, text.size() - open - 2);
  }
  if (name.size() >= 2 && name.starts_with('"') && name.ends_with('"')) name = name.substr(1, name.size() - 2);
  constexpr std::size_t longest = 254;
  const auto parts = split(text, '@');
  const bool is_address =
      parts.size() == 2 && is_made_of(parts[0], ".!#$%&'*+-/=?^_`{|}~") && is_made_of(parts[1], ".-");
  // A name with an address in it is a list that was typed as one text, and would lose all but its last.
  if (!is_address || text.size() > longest || name.find('@') != std::string_view::npos) return std::nullopt;
  return Mailbox{std::string(name), std::string(text)};
}

std::string to_mime(const Message& message, Purpose purpose) {
  std::vector<std::string> to(message.to.size());
  std::ranges::transform(message.to, to.begin(), header_of);
  return fmt::format(
      "From: {}\r\nTo: {}\r\nSubject: {}\r\n{}MIME-Version: 1.0\r\nContent-Type: multipart/mixed; "
      "boundary=\"=_velours\"\r\n\r\n"
      "{}{}--=_velours--\r\n",
      header_of(message.from), fmt::join(to, ",\r\n "), header_text(message.subject, " .,:;%()-_/+'[]"),
      purpose == Purpose::draft ? "X-Unsent: 1\r\n" : stamp_headers(message.from),
      part_of("text/plain", "inline", absl::StrReplaceAll(valid_utf8(message.body), {{"\n", "\r\n"}})),
      message.page.empty() ? "" : part_of("text/html", attachment_named(message.page_name), message.page));
}

}  // namespace velours::mail
