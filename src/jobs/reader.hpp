#pragma once

#include "jobs/identity.hpp"
#include "velours/find_photos.hpp"
#include "velours/session.hpp"

namespace velours::job {

/// Reads a job's photos from files, videos and URLs. Copies and threads share its open video and its connections.
class PhotoReader {
 public:
  /// Filled in as the pixels are loaded.
  struct Fetched {
    Version version;
    std::int64_t decoding_bytes = 0;
    std::string camera_time;
    std::string fetch_failure;  ///< Its attempts are then used up.
    bool decoded = false;
  };

  /// Whether its file or video is on this machine.
  static bool is_at_hand(const PhotoFile& file);

  /// How the stamp of any file with its contents starts. Empty if that is not known.
  static std::string start_of_stamp(const PhotoFile& file);

  /// `bit_depth` is as Pipeline::bit_depth.
  explicit PhotoReader(int bit_depth = 0, std::optional<std::int64_t> budget_bytes = std::nullopt);
  explicit PhotoReader(const Session& session)
      : PhotoReader(session.pipeline().bit_depth(), session.host_budget_bytes()) {}

  [[nodiscard]] Photo open(const PhotoFile& file, const std::shared_ptr<Fetched>& fetched) const;
  /// A photo that is done. Its pixels are refused if it has changed since.
  [[nodiscard]] Photo reopen(const PhotoFile& file, const std::string& checksum) const;
  /// It reads the whole file. Both parts are empty if it cannot.
  [[nodiscard]] Version present_version(const PhotoFile& file) const;
  /// Its present stamp, if it is as it was stored. So is a file that was only touched, and one whose server will not
  /// say.
  [[nodiscard]] std::optional<std::string> stamp_if_unchanged(const PhotoFile& file, const Version& stored) const;

 private:
  class Sources;
  std::shared_ptr<Sources> sources_;
};

}  // namespace velours::job
