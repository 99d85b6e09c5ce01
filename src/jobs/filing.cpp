#include "jobs/filing.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace velours::job {
namespace {

constexpr const char* dating_note = "dating rules";
constexpr const char* labels_note = "audit files";
constexpr const char* pruned_note = "pruned until";

}  // namespace

/// Queries name their index, or SQLite would go by that of the states, through every photo that ever left.
std::vector<PhotoFile> Filing::select(std::string_view rest_of_query, const auto&... arguments) const {
  std::vector<PhotoFile> found;
  for (auto rows =
           database_.query(fmt::format("SELECT path, name, given_time FROM photos {}", rest_of_query), arguments...);
       rows.next();)
    found.push_back(photo_in(rows));
  return found;
}

void Filing::place(const PhotoFile& photo, const Placing& placing, const std::optional<std::string>& filed_as) {
  database_.run("UPDATE photos SET moment = ?, next_moment = ?, filed_as = iif(?, ?, NULL) WHERE path = ?",
                placing.moment, placing.next_moment, filed_as.has_value(), filed_as.value_or(""), photo.path.native());
}

std::vector<PhotoFile> Filing::unfile_unless(const std::string& checksum, const std::string& state) {
  std::vector<PhotoFile> photos =
      select("INDEXED BY photos_by_checksum WHERE checksum = ? AND filed_as != ?", checksum, state);
  unfile(photos);
  return photos;
}

std::vector<PhotoFile> Filing::unfile_labelled(
    const std::string& labels, const std::function<bool(const PhotoFile&, const std::string& checksum)>& lists) {
  if (record_.recall(labels_note) == labels) return {};
  std::vector<PhotoFile> photos;
  for (auto rows = database_.query("SELECT path, name, given_time, checksum FROM photos WHERE filed_as NOT NULL");
       rows.next();) {
    if (PhotoFile photo = photo_in(rows); lists(photo, rows.text(3))) photos.push_back(std::move(photo));
  }
  unfile(photos);
  record_.remember(labels_note, labels);
  return photos;
}

void Filing::unfile(std::span<const PhotoFile> photos) {
  for (const PhotoFile& photo : photos)
    database_.run("UPDATE photos SET filed_as = NULL WHERE path = ?", photo.path.native());
}

void Filing::go_by(const std::string& dating_rules) {
  if (record_.recall(dating_note) == dating_rules) return;
  database_.transaction([&] {
    database_.run("UPDATE photos SET moment = NULL, next_moment = NULL, filed_as = NULL WHERE moment NOT NULL");
    record_.remember(dating_note, dating_rules);
  });
}

std::vector<PhotoFile> Filing::departed_and_unfiled() const {
  return select("WHERE state = 'unlisted' AND filed_as IS NULL");
}

std::vector<PhotoFile> Filing::departed_and_filed(TimeSpan span) const {
  std::vector<PhotoFile> photos;
  for (const char* column : {"moment", "next_moment"}) {
    const std::string rest = fmt::format(
        "INDEXED BY photos_by_{0} WHERE {0} >= ? AND {0} < ? AND state = 'unlisted' AND filed_as NOT NULL", column);
    std::ranges::move(select(rest, span.start, span.end), std::back_inserter(photos));
  }
  return photos;
}

bool Filing::has_photos(TimeSpan span) const { return latest_before(span.end) >= span.start; }

std::optional<Time> Filing::latest_before(Time end) const {
  auto row = database_.query("SELECT moment FROM photos WHERE moment < ? ORDER BY moment DESC LIMIT 1", end);
  return row.next() ? row.time(0) : std::nullopt;
}

std::vector<PhotoFile> Filing::present(TimeSpan span, std::int64_t most, std::int64_t offset) const {
  return select(
      "INDEXED BY photos_by_moment WHERE moment BETWEEN ? AND ? AND state = 'done' ORDER BY moment DESC LIMIT ? OFFSET "
      "?",
      span.start, span.end, most, offset);
}

bool Filing::prune(Time end) {
  constexpr std::size_t at_a_time = 2000;
  std::vector<std::int64_t> ids;
  Time until = pruned_until().value_or(Time::min());
  for (auto rows = database_.query(R"(
         SELECT id, max(moment, coalesce(next_moment, moment)) AS last FROM photos INDEXED BY photos_by_moment
         WHERE moment < ?1 AND last < ?1 AND state = 'unlisted' AND filed_as = '' LIMIT ?2)",
                                   end, at_a_time);
       rows.next();) {
    ids.push_back(rows.integer(0));
    until = std::max(until, rows.time(1).value());
  }
  if (ids.empty()) return false;
  database_.transaction([&] {
    for (const std::int64_t id : ids) {
      database_.run("DELETE FROM results WHERE photo = ?", id);
      database_.run("DELETE FROM warnings WHERE photo = ?", id);
      database_.run("DELETE FROM photos WHERE id = ?", id);
    }
    // A batch or a merge takes this for a lost photo, and so passes nothing on what is left.
    database_.run(R"(
      INSERT OR IGNORE INTO photos (path, name, state, checksum, discarded, filed_as)
      VALUES (?1, ?1, 'unlisted', '-', 1, '-'))",
                  "the photos that --keep-days deleted");
    record_.remember(pruned_note, std::to_string(until.time_since_epoch().count()));
  });
  return ids.size() == at_a_time;
}

std::optional<Time> Filing::pruned_until() const {
  const std::optional<double> milliseconds = parse_number(record_.recall(pruned_note));
  return milliseconds ? std::optional(Time(std::chrono::milliseconds(static_cast<std::int64_t>(*milliseconds))))
                      : std::nullopt;
}

}  // namespace velours::job
