// CACHE/CHECKSUM/NAME is a file, and CACHE/urls/DIGEST/latest says what a URL last gave.
#include "io/remote/cache.hpp"

#include <fmt/format.h>
#include <sys/file.h>

#include <fstream>

#include "base/cache_folder.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "io/checksum.hpp"
#include "io/remote/client.hpp"
#include "io/remote/request.hpp"

namespace velours::remote {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_bytes = std::size_t{8} << 30U;

std::string file_name_of(const Url& url) {
  const std::string name = path_part(fs::path(url.path).filename().string());
  return name.empty() ? "file" : name;
}

/// What the cache has of one URL, which one process at a time may see to.
class CacheEntry {
 public:
  CacheEntry(fs::path cache, const Url& url)
      : cache_(std::move(cache)),
        name_(file_name_of(url)),
        own_(cache_ / "urls" / checksum_of(Request::of(url).server + " " + url.identity())),
        lock_(std::fopen((own_.path() / "lock").c_str(), "ae"), std::fclose) {
    if (!lock_ || flock(fileno(lock_.get()), LOCK_EX) != 0) {
      throw Error(fmt::format("{} cannot be locked: {}", own_.path().string(), system_reason()));
    }
    std::ifstream latest(own_.path() / "latest");
    for (std::string* line : {&checksum_, &revision_.etag, &revision_.last_modified}) std::getline(latest, *line);
    if (!checksum_.empty() && checksum_of_file(file()) != checksum_) checksum_.clear();
  }

  [[nodiscard]] bool is_filled() const { return !checksum_.empty(); }
  [[nodiscard]] fs::path file() const { return cache_ / checksum_ / name_; }

  void update(const Url& url) {
    std::shared_ptr<OutputFolder::File> incoming;
    const auto begin = [&] {
      incoming.reset();
      incoming = own_.open("incoming");
    };
    const Reply reply = Client().get(url, {max_bytes, begin, [&](std::string_view chunk) { incoming->append(chunk); },
                                           is_filled() ? revision_ : Revision()});
    if (reply.unchanged) return;
    if (!reply.surely_whole)
      throw Error("the server does not say how long the file is, so a cut one would pass for whole");
    incoming->commit();
    keep(own_.path() / "incoming");
    own_.write("latest", fmt::format("{}\n{}\n{}\n", checksum_, reply.revision.etag, reply.revision.last_modified));
  }

 private:
  /// A sound copy is left as it is: a running job would take a new date for a new model.
  void keep(const fs::path& whole) {
    checksum_ = checksum_of_file(whole);
    make_private_folder(file().parent_path());
    if (checksum_of_file(file()) != checksum_) fs::rename(whole, file());
    fs::remove(whole);
  }

  fs::path cache_;
  std::string name_;
  OutputFolder own_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> lock_;
  std::string checksum_;
  Revision revision_;
};

}  // namespace

Registry::FetchedFile fetch_to_cache(const std::string& url) {
  const Url address = Url::parse(url);
  const auto failure = [&](const std::exception& error) {
    return Error(fmt::format("cannot fetch {}: {}", address.shown(), error.what()));
  };
  try {
    const fs::path cache = cache_folder();
    make_private_folder(cache / "urls");
    CacheEntry host_cache(cache, address);
    try {
      host_cache.update(address);
    } catch (const Unreachable& error) {
      if (!host_cache.is_filled()) throw;
      return {host_cache.file(), fmt::format("{}; using the copy in the cache", failure(error).what())};
    }
    return {host_cache.file()};
  } catch (const std::runtime_error& error) {
    throw failure(error);
  }
}

}  // namespace velours::remote
