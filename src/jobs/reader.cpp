#include "jobs/reader.hpp"

#include <mutex>

#include "base/files.hpp"
#include "base/frame_name.hpp"
#include "base/host_memory.hpp"
#include "io/photo/decode.hpp"
#include "io/photo/open.hpp"
#include "io/remote/client.hpp"
#include "io/sources/names.hpp"
#include "io/sources/video.hpp"

namespace velours::job {
namespace {

std::optional<FrameName> as_frame(const PhotoFile& file) {
  const std::optional<FrameName> frame = FrameName::of(file.path.native());
  return frame && sources::has_video_extension(frame->video) ? frame : std::nullopt;
}

std::filesystem::path local_file_of(const PhotoFile& file) {
  const auto frame = as_frame(file);
  return frame ? std::filesystem::path(frame->video) : file.path;
}

remote::Url url_of(const PhotoFile& file) {
  return file.remote ? remote::Url::parse(file.remote->url) : remote::Url::from_identity(file.path.native());
}

// A URL's stamp is its ETag, or else a line end and its date.

std::string stamp_from(const remote::Revision& revision) {
  return revision.etag.empty() ? "\n" + revision.last_modified : revision.etag;
}

remote::Revision revision_from(const std::string& stamp) {
  return stamp.starts_with('\n') ? remote::Revision{{}, stamp.substr(1)} : remote::Revision{stamp};
}

}  // namespace

class PhotoReader::Sources {
 public:
  Sources(int bit_depth, std::optional<std::int64_t> budget) : bit_depth_(bit_depth), budget_(budget) {}

  Photo::Loaded load(const PhotoFile& file, Fetched& fetched) {
    if (is_url(file.path.native())) return decode(download(file, fetched), fetched);
    if (const auto frame = as_frame(file)) return read_frame(*frame, fetched);
    // Stamped first, so that a write during the read shows as a change next time.
    fetched.version.stamp = stamp_of(file.path);
    return decode(photo::read_photo_file(file.path), fetched);
  }

  Version present_version(const PhotoFile& file, const Version& stored) {
    if (is_url(file.path.native())) return version_on_server(file, stored);
    const auto frame = as_frame(file);
    const std::string stamp = stamp_of(local_file_of(file));
    if (stamp == stored.stamp) return stored;
    const std::scoped_lock lock(video_mutex_);
    return frame ? version_of(*frame) : Version{stamp, checksum_of_file(file.path)};
  }

 private:
  Photo::Loaded decode(std::string_view bytes, Fetched& fetched) const {
    fetched.version.checksum = checksum_of(bytes);
    const photo::Header header = photo::read_header(bytes);
    fetched.decoding_bytes = header.peak_bytes;
    fetched.camera_time = header.camera_time;
    expect_host_room(fetched.decoding_bytes, budget_);
    Photo::Loaded loaded(photo::decode(bytes, bit_depth_), header.camera_time, header.camera_model, header.orientation);
    fetched.decoded = true;
    return loaded;
  }

  std::string download(const PhotoFile& file, Fetched& fetched) {
    std::string bytes;
    try {
      if (!fetched.fetch_failure.empty()) throw Error(fetched.fetch_failure);
      fetched.version.stamp =
          stamp_from(client_.get(url_of(file), remote::Download::into(bytes, photo::max_file_bytes)).revision);
    } catch (const Error& error) {
      fetched.fetch_failure = error.what();
      throw PhotoError("it cannot be fetched: " + fetched.fetch_failure);
    }
    return bytes;
  }

  Version version_on_server(const PhotoFile& file, const Version& stored) {
    const bool is_listed = file.remote && !file.remote->etag.empty();
    if (is_listed && file.remote->etag == stored.stamp) return stored;
    try {
      std::string bytes;
      const remote::Reply reply =
          client_.get(url_of(file), remote::Download::into(bytes, photo::max_file_bytes, revision_from(stored.stamp)));
      return reply.unchanged ? stored : Version{stamp_from(reply.revision), checksum_of(bytes)};
    } catch (const remote::Gone&) {
      return {};
    } catch (const Error&) {  // such as a signature that has expired
      return is_listed ? Version() : stored;
    }
  }

  /// Reads each video once for all its frames.
  Version version_of(const FrameName& frame) {
    if (const std::string stamp = stamp_of(frame.video); frame.video != video_file_ || stamp != video_version_.stamp) {
      video_.reset();
      video_version_ = {stamp, checksum_of_file(frame.video)};
      video_file_ = frame.video;
    }
    return {video_version_.stamp, checksum_of(FrameName{video_version_.checksum, frame.offset}.text())};
  }

  Photo::Loaded read_frame(const FrameName& frame, Fetched& fetched) {
    const std::scoped_lock lock(video_mutex_);
    fetched.version = version_of(frame);
    if (!video_) video_.emplace(frame.video);
    const Image image = video_->frame_at(frame.offset);
    fetched.decoding_bytes = image.size().area() * Image::channels;
    fetched.decoded = true;
    return image;
  }

  int bit_depth_;
  std::optional<std::int64_t> budget_;
  remote::Client client_;
  std::mutex video_mutex_;
  std::string video_file_;
  Version video_version_;
  std::optional<sources::Video> video_;
};

bool PhotoReader::is_at_hand(const PhotoFile& file) { return !stamp_of(local_file_of(file)).empty(); }

std::string PhotoReader::start_of_stamp(const PhotoFile& file) {
  if (is_url(file.path.native())) return file.remote ? file.remote->etag : "";
  return std::string(size_part_of(stamp_of(local_file_of(file))));
}

PhotoReader::PhotoReader(int bit_depth, std::optional<std::int64_t> budget_bytes)
    : sources_(std::make_shared<Sources>(bit_depth, budget_bytes)) {}

Photo PhotoReader::open(const PhotoFile& file, const std::shared_ptr<Fetched>& fetched) const {
  return {{file.name, file.path, file.time},
          [sources = sources_, file, fetched] { return sources->load(file, *fetched); }};
}

Photo PhotoReader::reopen(const PhotoFile& file, const std::string& checksum) const {
  return {{file.name, file.path, file.time}, [sources = sources_, file, checksum] {
            Fetched fetched;
            Photo::Loaded loaded = sources->load(file, fetched);
            if (fetched.version.checksum != checksum) throw PhotoError("it has changed since it was done");
            return loaded;
          }};
}

Version PhotoReader::present_version(const PhotoFile& file) const { return sources_->present_version(file, {}); }

std::optional<std::string> PhotoReader::stamp_if_unchanged(const PhotoFile& file, const Version& stored) const {
  if (stored.checksum.empty()) return std::nullopt;
  const Version present = sources_->present_version(file, stored);
  return present.checksum == stored.checksum ? std::optional(present.stamp) : std::nullopt;
}

}  // namespace velours::job
