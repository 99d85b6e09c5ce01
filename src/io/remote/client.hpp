#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "io/remote/url.hpp"
#include "velours/error.hpp"

namespace velours::remote {

/// The server gave no whole answer, or one that says it is down, however often it was asked.
class Unreachable : public Error {
 public:
  using Error::Error;
};

/// The server says that there is no such file.
class Gone : public Error {
 public:
  using Error::Error;
};

/// What a server tells one state of a file by. Either may be empty.
struct Revision {
  std::string etag;
  std::string last_modified = {};
};

struct Download {
  std::size_t max_bytes = 0;
  std::function<void()> begin;  ///< Before each attempt: what has come so far is void.
  std::function<void(std::string_view)> append;
  Revision known = {};

  static Download into(std::string& bytes, std::size_t max_bytes, Revision known = {}) {
    return {max_bytes, [&bytes] { bytes.clear(); }, [&bytes](std::string_view chunk) { bytes += chunk; },
            std::move(known)};
  }
};

struct Reply {
  bool unchanged = false;  ///< It is still the known revision, and nothing came.
  Revision revision;
  bool surely_whole = true;  ///< False if only the closing of the connection marked its end.
};

struct StoredObject {
  std::string key;
  std::string etag;
};

/// Keeps connections open, and asks a server that is down ever more rarely. Threads may share it.
/// Its Errors give the reason alone, and never a credential.
class Client {
 public:
  Client();
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  Reply get(const Url& url, const Download& download);
  /// Every object whose key starts with an S3 URL's.
  std::vector<StoredObject> list(const Url& prefix);

 private:
  class Connections;
  std::unique_ptr<Connections> connections_;
};

}  // namespace velours::remote
