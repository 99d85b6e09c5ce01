#include "velours/find_photos.hpp"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "base/files.hpp"
#include "base/frame_name.hpp"
#include "belt/frame_picker.hpp"
#include "device/gpu/pixels.hpp"
#include "io/remote/client.hpp"
#include "io/sources/folders.hpp"
#include "io/sources/list_file.hpp"
#include "io/sources/video.hpp"

namespace velours {
namespace sources {
namespace {

namespace fs = std::filesystem;

/// With each list replaced by what it names.
std::vector<fs::path> with_lists_read(std::span<const fs::path> places) {
  constexpr std::size_t max_bytes = std::size_t{1} << 30U;
  std::vector<fs::path> all;
  for (const fs::path& place : places) {
    std::error_code counts_as_absent;
    if (!place.native().starts_with('@') || fs::exists(place, counts_as_absent)) {
      all.push_back(place);
      continue;
    }
    const fs::path file = place.native().substr(1);
    if (is_url(file.native())) throw Error("a list must be a local file");
    std::string bytes;
    try {
      bytes = read_file(file, max_bytes);
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}", file.string(), error.what()));
    }
    std::ranges::move(read_list(bytes, file), std::back_inserter(all));
  }
  return all;
}

[[noreturn]] void refuse_video(const std::string& url) {
  throw Error(url + ": a video must be a local file; download it first");
}

void add_objects_below(remote::Url prefix, bool with_videos, remote::Client& client, Findings& findings) {
  if (!prefix.path.empty() && !prefix.path.ends_with('/')) prefix.path += '/';
  std::vector<remote::StoredObject> objects;
  try {
    objects = client.list(prefix);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot list {}: {}", prefix.shown(), error.what()));
  }
  // As for a folder that does not exist: a slip must not leave a part of the lot out.
  if (objects.empty()) throw Error(fmt::format("cannot find photos at {}: nothing is stored there", prefix.shown()));
  findings.widen_root(prefix.shown());
  std::set<std::string_view> outputs;
  for (const std::string_view key : objects | std::views::transform(&remote::StoredObject::key)) {
    if (fs::path(key).filename() == OutputFolder::marker_name) outputs.insert(key.substr(0, key.rfind('/')));
  }
  const auto is_passed_over = [&](std::string_view key) {
    for (std::size_t end = prefix.path.size(); const std::string_view part : split(key.substr(end), '/')) {
      end += part.size();
      if (is_hidden(part) || outputs.contains(key.substr(0, end++))) return true;
    }
    return false;
  };
  for (auto& [key, etag] : objects) {
    if (!key.starts_with(prefix.path) || is_passed_over(key)) continue;
    const std::string address = fmt::format("s3://{}/{}", prefix.host, key);
    if (with_videos && has_video_extension(key)) refuse_video(address);
    if (!has_photo_extension(key)) continue;
    findings.photos.push_back(
        {address, address, {}, std::make_shared<PhotoFile::Remote>(PhotoFile::Remote{address, std::move(etag)})});
  }
}

void add_url(const remote::Url& url, bool with_videos, remote::Client& client, Findings& findings) {
  if (has_video_extension(url.path)) refuse_video(url.shown());
  if (url.is_s3() && !has_photo_extension(url.path)) return add_objects_below(url, with_videos, client, findings);
  const std::string identity = url.identity();
  findings.widen_root(std::string_view(identity).substr(0, identity.rfind('/') + 1));
  findings.photos.push_back(
      {identity, identity, {}, std::make_shared<PhotoFile::Remote>(PhotoFile::Remote{url.whole})});
}

std::vector<std::chrono::milliseconds> times_by_motion(const fs::path& file) {
  // Every frame is listed, unless that would be more than a listing may hold.
  constexpr double most_frames = 900'000;
  const double seconds = std::chrono::duration<double>(Video(file).times(1).back()).count();
  const auto times = Video(file).times(std::max(0.01, seconds / most_frames));
  Video video(file);
  belt::FramePicker picker;
  for (const std::chrono::milliseconds time : times) {
    if (!picker.wants(time) && time != times.back()) continue;
    try {
      picker.add(time, gpu::signature_of(Photo({}, [frame = video.frame_at(time)] { return frame; }), nullptr));
    } catch (const PhotoError&) {
      picker.add_damaged(time);
    }
  }
  return std::move(picker).picks();
}

/// A video that cannot be read keeps its first frame, to fail by name.
std::vector<std::chrono::milliseconds> frame_times(const fs::path& file, const VideoOptions& options) {
  try {
    return options.every_seconds ? Video(file).times(*options.every_seconds) : times_by_motion(file);
  } catch (const PhotoError&) {
    return {{}};
  }
}

void replace_videos_by_frames(std::vector<PhotoFile>& photos, const VideoOptions& options) {
  const auto is_photo = [](const PhotoFile& file) { return !has_video_extension(file.path); };
  const auto first = std::ranges::partition(photos, is_photo).begin();
  const std::vector videos(first, photos.end());
  photos.erase(first, photos.end());
  if (options.start && videos.size() != 1) {
    throw Error(videos.empty() ? "a start is given, but no video"
                               : "one start is given for several videos; let a name_pattern read it from their names");
  }
  for (const PhotoFile& video : videos) {
    for (const std::chrono::milliseconds offset : frame_times(video.path, options)) {
      photos.push_back({FrameName{video.path, offset}.text(), FrameName{video.name, offset}.text(),
                        options.start ? std::optional(*options.start + offset) : std::nullopt, nullptr,
                        !options.every_seconds});
    }
  }
}

}  // namespace
}  // namespace sources

std::vector<PhotoFile> find_photos(std::span<const std::filesystem::path> places, const VideoOptions& video) {
  const double every = video.every_seconds.value_or(1);
  const bool is_sound = every >= 0.001 && every <= 86'400;
  if (!is_sound) throw Error("frames must be 0.001 to 86400 seconds apart");
  std::vector<std::filesystem::path> local = sources::with_lists_read(places);
  std::vector<remote::Url> urls;
  std::erase_if(local, [&](const std::filesystem::path& place) {
    if (is_url(place.native())) urls.push_back(remote::Url::parse(place.native()));
    return is_url(place.native());
  });

  sources::Findings findings;
  sources::search_folders(local, video.every_seconds.has_value(), findings);
  sources::replace_videos_by_frames(findings.photos, video);
  remote::Client client;
  for (const remote::Url& url : urls) sources::add_url(url, video.every_seconds.has_value(), client, findings);
  return std::move(findings).named();
}

}  // namespace velours
