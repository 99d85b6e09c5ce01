#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "velours/pipeline.hpp"

namespace velours {

struct PhotoFile {
  struct Remote {
    std::string url;        ///< As it was given. It may hold credentials, and is never shown or stored.
    std::string etag = {};  ///< From a store's listing.
  };

  /// What a job knows the photo by. A file's is absolute, with its folder canonical; a frame's is its video's with
  /// `#t=SECONDS`; a URL is without credentials.
  std::filesystem::path path;
  /// Unique in its list: the path from the deepest folder that holds all that was searched, with `/` separators.
  std::string name;
  std::optional<Time> time = {};              ///< Of a frame, if its video's start is known.
  std::shared_ptr<const Remote> remote = {};  ///< Only for a URL.
  /// A frame that the belt's motion picked. A job then also keeps the video's frames that it did in earlier runs.
  bool is_picked = false;
};

struct VideoOptions {
  /// From one frame to the next. If it is set, folders are searched for videos too. If not, a video is decoded to pick
  /// its frames by the belt's motion.
  std::optional<double> every_seconds = {};
  std::optional<Time> start = {};  ///< Of the only video.
};

/// The photos at the given places: each once, sorted by name, 9 before 10. A place is a file, a folder, a video, an
/// https:// or s3:// URL, or `@` and a file that lists such places. docs/photos.md has the rules.
/// Throws Error if a place does not exist or cannot be listed.
[[nodiscard]] VELOURS_API std::vector<PhotoFile> find_photos(std::span<const std::filesystem::path> places,
                                                             const VideoOptions& video = {});

/// A date and a time of day. Without an offset it is in the zone of the pipeline's `time_split`, or else the
/// machine's. Throws Error if the text tells no one moment.
[[nodiscard]] VELOURS_API Time read_time(std::string_view text, const Pipeline& pipeline);

}  // namespace velours
