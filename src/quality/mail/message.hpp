#pragma once

#include <optional>
#include <string>
#include <vector>

namespace velours::mail {

struct Mailbox {
  std::string name;
  std::string address;

  /// From `user@host` or `Name <user@host>`. None if the text is anything else.
  static std::optional<Mailbox> read(std::string_view text);
};

struct Message {
  Mailbox from;
  std::vector<Mailbox> to;
  std::string subject = {};
  std::string body = {};
  std::string page_name = {};
  std::string page = {};
};

enum class Purpose { draft, sending };

/// The message in MIME. Whatever its texts hold, they stay text. A draft has no date, so it is the same each time.
std::string to_mime(const Message& message, Purpose purpose);

}  // namespace velours::mail
