#pragma once

#include "jobs/record.hpp"

namespace velours::job {

/// A watch's photos by their time. A photo is **filed** once its day or lot has closed with it. It is then read again
/// only if that day or lot is, so a watch's work does not grow with its record. It is filed as the state of its review,
/// which is empty unless people have worked on it.
class Filing {
 public:
  explicit Filing(Record& record) : record_(record), database_(record.database()) {}

  void place(const PhotoFile& photo, const Placing& placing, const std::optional<std::string>& filed_as);
  /// Unfiles the photos with these contents, unless they were filed as `state`, and gives them.
  std::vector<PhotoFile> unfile_unless(const std::string& checksum, const std::string& state);
  /// If `labels` are not those of the last call, it unfiles the photos that they list, and gives them.
  std::vector<PhotoFile> unfile_labelled(
      const std::string& labels, const std::function<bool(const PhotoFile&, const std::string& checksum)>& lists);
  /// Unfiles every photo if the rules by which photos get their times are not those of the last call.
  void go_by(const std::string& dating_rules);

  /// Those that have left the folders.
  [[nodiscard]] std::vector<PhotoFile> departed_and_unfiled() const;
  [[nodiscard]] std::vector<PhotoFile> departed_and_filed(TimeSpan span) const;
  [[nodiscard]] bool has_photos(TimeSpan span) const;
  /// The moment of the latest photo before `end`.
  [[nodiscard]] std::optional<Time> latest_before(Time end) const;
  /// Those that are done and in the folders, the newest first. Both edges count.
  [[nodiscard]] std::vector<PhotoFile> present(TimeSpan span, std::int64_t most = -1, std::int64_t offset = 0) const;

  /// Deletes some of the photos before `end` that have left, and are filed without a review. True if more may remain.
  bool prune(Time end);
  /// Photos up to this moment may have been deleted.
  [[nodiscard]] std::optional<Time> pruned_until() const;

 private:
  [[nodiscard]] std::vector<PhotoFile> select(std::string_view rest_of_query, const auto&... arguments) const;
  void unfile(std::span<const PhotoFile> photos);

  Record& record_;
  Database& database_;
};

}  // namespace velours::job
