#include "jobs/prefetch.hpp"

#include "base/frame_name.hpp"
#include "ops/parallel.hpp"

namespace velours::job {
namespace {

/// While one core decodes, all of a network's threads wait for it. So every core may as well decode a photo then.
std::size_t cpu_depth() { return std::max<std::size_t>(photos_at_once(), 2); }

/// A GPU works on one batch and takes in the next, while a third is decoded.
constexpr std::size_t gpu_depth = 11;

/// A server's answers take longer than their bytes do.
constexpr std::size_t url_depth = 4;

/// Enough to decode 80 megapixels.
constexpr std::int64_t unknown_photo_bytes = 250'000'000;

}  // namespace

std::optional<Prefetcher::Fetch> Prefetcher::next_waiting() {
  const auto next = std::ranges::find_if(waiting_, &Listed::is_to_do);
  if (next == waiting_.end()) return std::nullopt;
  waiting_ = {next + 1, waiting_.end()};
  const auto fetched = std::make_shared<PhotoReader::Fetched>();
  return Fetch{reader_.open(*next->file, fetched), fetched};
}

void Prefetcher::start(const Fetch& fetch) {
  // A video is read forwards.
  const bool takes_turns = !started_.empty() && FrameName::of(fetch.photo.name());
  auto decode = [photo = fetch.photo,
                 before = takes_turns ? started_.back().decoding : std::shared_future<void>()]() mutable {
    if (const auto earlier = std::exchange(before, {}); earlier.valid()) earlier.wait();
    std::ignore = photo.pixels();
  };
  // It is copied: if no thread can be started, libstdc++ defers what it has already moved from.
  started_.push_back({fetch, std::async(std::launch::async | std::launch::deferred, decode)});
}

void Prefetcher::start_up_to(std::size_t depth, std::int64_t bytes_each) {
  const auto unfinished = std::ranges::count_if(started_, [](const Started& started) {
    return started.decoding.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  });
  std::int64_t spare = session_.spare_host_bytes() - bytes_each * unfinished;
  for (; started_.size() < depth && bytes_each <= spare; spare -= bytes_each) {
    const std::optional<Fetch> fetch = next_waiting();
    if (!fetch) break;
    start(*fetch);
  }
}

Prefetcher::Fetch Prefetcher::take(bool ahead) {
  if (started_.empty()) {
    Fetch fetch = next_waiting().value();
    if (!ahead) return fetch;
    start(fetch);
    start_up_to(cpu_depth(), unknown_photo_bytes);
  }
  Started current = std::move(started_.front());
  started_.pop_front();
  if (!ahead) return current.fetch;

  // The next photos are taken to be like this one.
  current.decoding.wait();
  const std::int64_t bytes_each = current.fetch.fetched->decoding_bytes;
  if (is_on_gpu()) {
    start_up_to(gpu_depth, bytes_each);
  } else if (is_url(current.fetch.photo.info().file.native())) {
    start_up_to(url_depth, bytes_each);
  } else if (started_.empty()) {
    start_up_to(cpu_depth(), bytes_each);
  }
  depth_ = std::max(depth_, started_.size());
  return current.fetch;
}

std::vector<Photo> Prefetcher::upcoming() const {
  std::vector<Photo> photos;
  photos.reserve(started_.size());
  for (const Started& started : started_) photos.push_back(started.fetch.photo);
  return photos;
}

}  // namespace velours::job
