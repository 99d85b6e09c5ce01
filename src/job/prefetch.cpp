#include "job/prefetch.hpp"

#include "photo/open.hpp"

namespace velours::job {
namespace {

Prefetcher::Fetch fetch_of(const PhotoFile& file) {
  const auto version = std::make_shared<Version>();
  const auto load = [version, path = file.path] {
    // Stamped first, so that a write during the read shows as a change next time.
    version->stamp = stamp_of(path);
    std::string bytes = photo::read_photo_file(path);
    version->checksum = checksum_of(bytes);
    return Image(decode_photo(std::move(bytes), {}).pixels());
  };
  return {{{file.name, file.path}, load}, version};
}

}  // namespace

Prefetcher::Fetch Prefetcher::take(std::size_t depth) {
  for (; started_.size() <= depth && !waiting_.empty(); waiting_ = waiting_.subspan(1)) {
    if (waiting_.front().done) continue;
    Fetch fetch = fetch_of(*waiting_.front().file);
    auto decoding =
        std::async(std::launch::async | std::launch::deferred, [photo = fetch.photo] { std::ignore = photo.pixels(); });
    started_.push_back({std::move(fetch), std::move(decoding)});
  }
  Fetch next = std::move(started_.front().fetch);
  started_.pop_front();
  return next;
}

std::vector<Photo> Prefetcher::upcoming() const {
  std::vector<Photo> photos;
  photos.reserve(started_.size());
  for (const Started& started : started_) photos.push_back(started.fetch.photo);
  return photos;
}

}  // namespace velours::job
