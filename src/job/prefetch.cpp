#include "job/prefetch.hpp"

#include "core/host_memory.hpp"
#include "photo/decode.hpp"
#include "photo/open.hpp"

namespace velours::job {
namespace {

/// A GPU works on one batch and takes in the next, while a third is decoded.
constexpr std::size_t gpu_depth = 11;

std::future<void> start_decoding(const Photo& photo) {
  return std::async(std::launch::async | std::launch::deferred, [photo] { std::ignore = photo.pixels(); });
}

}  // namespace

std::optional<Prefetcher::Fetch> Prefetcher::next_waiting() {
  const auto next = std::ranges::find(waiting_, false, &Listed::done);
  if (next == waiting_.end()) return std::nullopt;
  waiting_ = {next + 1, waiting_.end()};

  const auto fetched = std::make_shared<Fetched>();
  const auto load = [fetched, path = next->file->path, budget = budget_] {
    // Stamped first, so that a write during the read shows as a change next time.
    fetched->version.stamp = stamp_of(path);
    const std::string bytes = photo::read_photo_file(path);
    fetched->version.checksum = checksum_of(bytes);
    const photo::Header header = photo::read_header(bytes);
    fetched->decoding_bytes = header.peak_bytes;
    expect_host_room(fetched->decoding_bytes, budget);
    Photo::Loaded loaded(photo::decode(bytes), header.camera_time);
    fetched->decoded = true;
    return loaded;
  };
  return Fetch{{{next->file->name, next->file->path}, load}, fetched};
}

Prefetcher::Fetch Prefetcher::take(bool ahead) {
  if (started_.empty()) {
    Fetch fetch = next_waiting().value();
    std::future<void> decoding = ahead ? start_decoding(fetch.photo) : std::future<void>();
    started_.push_back({std::move(fetch), std::move(decoding)});
  }
  Started current = std::move(started_.front());
  started_.pop_front();
  if (!ahead) return current.fetch;

  // The next photos are taken to be like this one.
  current.decoding.wait();
  const std::int64_t each = current.fetch.fetched->decoding_bytes;
  const auto unfinished = std::ranges::count_if(started_, [](const Started& started) {
    return started.decoding.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  });
  std::int64_t spare = session_.spare_host_bytes() - each * unfinished;
  for (; started_.size() < (is_on_gpu() ? gpu_depth : 1) && each <= spare; spare -= each) {
    const std::optional<Fetch> fetch = next_waiting();
    if (!fetch) break;
    started_.push_back({*fetch, start_decoding(fetch->photo)});
  }
  return current.fetch;
}

std::vector<Photo> Prefetcher::upcoming() const {
  std::vector<Photo> photos;
  for (const Started& started : started_) {
    if (is_on_gpu()) photos.push_back(started.fetch.photo);
  }
  return photos;
}

}  // namespace velours::job
