#include "jobs/record.hpp"

#include <fmt/format.h>

#include "base/files.hpp"
#include "jobs/lock.hpp"
#include "jobs/record_format.hpp"
#include "jobs/status.hpp"
#include "quality/mail/sent_notes.hpp"

namespace velours::job {
namespace {

/// A photo that has left, and whose contents the latest run did not have.
std::string has_left(bool is_discarded) {
  return fmt::format(
      "state = 'unlisted' AND checksum NOT NULL AND discarded = {:d} AND "
      "checksum NOT IN (SELECT checksum FROM photos WHERE state = 'done' AND checksum NOT NULL)",
      is_discarded);
}

Database open_to_read(const std::filesystem::path& folder) {
  std::error_code counts_as_absent;
  if (!exists(folder / Record::file_name, counts_as_absent))
    throw Error(folder.string() + ": there is no job here; name the --out folder of a run");
  return Database::to_read(folder / Record::file_name, FolderLock::is_held(folder));
}

std::optional<Time> file_time_in(const std::string& stamp) {
  return stamp.empty() ? std::nullopt : std::optional(Time(std::chrono::seconds(written_second_in(stamp))));
}

}  // namespace

Record::Record(const std::filesystem::path& folder, const Registry& registry, Mode mode)
    : database_(mode == Mode::write ? Database::to_write(folder / file_name) : open_to_read(folder)),
      registry_(registry) {
  const bool is_blank = database_.integer("SELECT count(*) FROM sqlite_schema") == 0;
  if (is_blank && mode == Mode::read) throw Error(database_.file().string() + ": the job has not begun yet");
  if (!is_blank && database_.integer("PRAGMA application_id") != record_application_id) {
    throw Error(database_.file().string() + ": this database is not a Velours record; choose another folder");
  }
  const auto format = database_.integer("PRAGMA user_version");
  if (format > record_format) {
    throw Error(fmt::format("{}: the record has format {}, and this Velours reads up to {}; upgrade Velours",
                            database_.file().string(), format, record_format));
  }
  if (mode == Mode::read) {
    view_as_present_format(database_, format);
    return;
  }
  database_.choose_journal();
  // FULL makes a commit outlast a power cut. Rows are met in order, so a larger cache would only make memory grow with
  // the lot.
  database_.script(
      "PRAGMA synchronous = FULL; PRAGMA cache_size = -256;"
      "CREATE TEMP TABLE claimed (name TEXT PRIMARY KEY) WITHOUT ROWID");
  if (is_blank) create();
  if (!is_blank && format < record_format) database_.transaction([&] { migrate(database_, format, registry); });
}

void Record::create() {
  database_.transaction([&] {
    create_tables(database_);
    // The files of a record that was lost are still Velours' own.
    for (const std::string& name : files_in_status(database_.file().parent_path()))
      database_.run("INSERT OR IGNORE INTO files VALUES (?)", name);
  });
}

void Record::discard(OutputFolder& folder, const Registry& registry) {
  const auto remove_record = [&] {
    for (const char* suffix : {"-wal", "-shm", "-journal", ""}) folder.remove(std::string(file_name) + suffix);
  };
  const auto remove_files = [&](Record& record) {
    // First, so that a crash cannot leave results whose summaries look finished but are gone.
    record.database_.run("UPDATE latest_run SET finished = 0");
    record.remove_unclaimed_files(folder);
  };
  const std::string stamp = stamp_of(folder.path() / file_name);
  try {
    Record record(folder.path(), registry, Mode::write);
    remove_files(record);
    if (!record.recall(watched_since).empty()) return record.discard_results();
  } catch (const DamagedDatabase&) {
    remove_record();
    Record fresh(folder.path(), registry, Mode::write);
    remove_files(fresh);
    // A watch takes this for a lost photo of the day on which the record was last written.
    return fresh.database_.run(
        "INSERT INTO photos (path, name, state, stamp, checksum, discarded) VALUES (?1, ?1, 'unlisted', ?2, '-', 1)",
        "the photos of a damaged record", stamp);
  }
  remove_record();
}

void Record::discard_results() {
  database_.transaction([&] {
    database_.script(R"(
      UPDATE photos SET state = 'unlisted', discarded = checksum NOT NULL;
      DELETE FROM results; DELETE FROM warnings; DELETE FROM usage; DELETE FROM memory_moves)");
    database_.run("DELETE FROM notes WHERE key = ?1 OR substr(key, instr(key, ' '), length(?2)) = ?2", latest_cameras,
                  mail::about_whole_job);
  });
}

Recipe Record::recipe() const {
  Recipe recipe;
  auto rows = database_.query(
      "SELECT key, value FROM recipe WHERE EXISTS (SELECT 1 FROM photos WHERE checksum NOT NULL AND NOT discarded)");
  while (rows.next()) recipe[rows.text(0)] = rows.text(1);
  return recipe;
}

std::vector<PhotoFile> Record::select_photos(std::string_view condition, const auto&... arguments) const {
  std::vector<PhotoFile> found;
  const std::string sql =
      fmt::format("SELECT path, name, given_time FROM photos WHERE {} ORDER BY name, id", condition);
  for (auto rows = database_.query(sql, arguments...); rows.next();) found.push_back(photo_in(rows));
  return found;
}

std::vector<PhotoFile> Record::photos(std::string_view state) const { return select_photos("state = ?", state); }

std::vector<PhotoFile> Record::departed() const { return select_photos(has_left(false)); }

std::vector<PhotoFile> Record::lost() const {
  return recall(watched_since).empty() ? std::vector<PhotoFile>() : select_photos(has_left(true));
}

std::vector<PhotoFile> Record::photos_with(const std::string& checksum, const std::string& name) const {
  if (database_.integer("SELECT count(*) FROM (SELECT 1 FROM photos WHERE checksum = ? LIMIT 2)", checksum) == 1) {
    return select_photos("checksum = ? AND NOT discarded", checksum);
  }
  return select_photos("checksum = ? AND name = ? AND NOT discarded", checksum, name);
}

std::optional<PhotoFile> Record::done_photo_with(const std::string& checksum) const {
  // The + keeps SQLite from going by the index of states.
  const std::vector<PhotoFile> found = select_photos("checksum = ? AND +state = 'done'", checksum);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

bool Record::has_contents(const std::string& checksum) const {
  return database_.integer("SELECT EXISTS (SELECT 1 FROM photos WHERE checksum = ?)", checksum) != 0;
}

bool Record::has_stamp_like(const std::string& start) const {
  return database_.text("SELECT min(stamp) FROM photos WHERE stamp >= ?", start).starts_with(start);
}

Record::Entry Record::entry(const PhotoFile& photo) const {
  auto row = database_.query(
      "SELECT stamp, checksum, discarded, width, height, camera_time, camera_model, arrival_time, file_time, moment, "
      "next_moment, filed_as NOT NULL, filed_as FROM photos WHERE path = ?",
      photo.path.native());
  if (!row.next()) return {};
  const Size size{static_cast<int>(row.integer(3)), static_cast<int>(row.integer(4))};
  return {{row.text(0), row.text(1)},
          row.integer(2) != 0,
          {size, row.text(5), row.text(6)},
          row.time(7),
          row.time(8),
          {row.time(9), row.time(10)},
          row.integer(11) != 0 ? std::optional(row.text(12)) : std::nullopt};
}

Version Record::version(const PhotoFile& photo) const {
  const Entry known = entry(photo);
  return known.is_discarded ? Version() : known.version;
}

std::string Record::failure(const PhotoFile& photo) const {
  return database_.text("SELECT reason FROM photos WHERE path = ?", photo.path.native());
}

StoredResult Record::stored_result(const PhotoFile& photo) const {
  // While this row is open, all is read from one moment.
  auto row = database_.query("SELECT id FROM photos WHERE path = ?", photo.path.native());
  if (!row.next()) throw Error(fmt::format("{}: the record lacks {}", database_.file().string(), photo.name));
  StoredResult result = select_results(row.integer(0));
  result.path = photo.path;
  const Entry known = entry(photo);
  result.version = known.version;
  result.capture = known.capture;
  result.arrival = known.arrival;
  return result;
}

Results Record::results(const StoredResult& result) const {
  try {
    return result.results(registry_);
  } catch (const Error& error) {
    throw Error(
        fmt::format("{}: {}; restore it, or begin again with --restart", database_.file().string(), error.what()));
  }
}

JobStatus Record::status() {
  JobStatus status;
  database_.transaction([&] {
    for (auto rows = database_.query("SELECT finished, device FROM latest_run"); rows.next();) {
      status.state = rows.integer(0) != 0 ? JobState::finished : JobState::stopped;
      status.device = rows.text(1);
    }
    status.lot.done = database_.integer("SELECT count(*) FROM photos WHERE state = 'done'");
    status.total =
        status.lot.done + database_.integer("SELECT count(*) FROM photos WHERE state IN ('waiting', 'failed')");
    for (auto rows = database_.query("SELECT name, reason FROM photos WHERE state = 'failed' ORDER BY name");
         rows.next();) {
      status.lot.failed.push_back({rows.text(0), rows.text(1)});
    }
    // In a watch, photos that have left still count in their lots, and the warnings of closed lots are history.
    const bool is_watch = is_of_a_watch();
    if (!is_watch)
      status.unlisted = database_.integer(fmt::format("SELECT count(*) FROM photos WHERE {}", has_left(false)));
    const std::string warnings = fmt::format(R"(
      SELECT '' AS name, message FROM warnings WHERE photo = ? UNION ALL
      SELECT * FROM (SELECT name, message FROM photos CROSS JOIN warnings ON id = photo WHERE state = 'done' {})
      ORDER BY name)",
                                             is_watch ? "AND filed_as IS NULL ORDER BY id DESC LIMIT 1000" : "");
    for (auto rows = database_.query(warnings, whole_lot); rows.next();) {
      status.warnings.push_back({rows.text(0), rows.text(1)});
    }
    for (auto rows = database_.query("SELECT step, seconds, peak_memory_bytes FROM usage"); rows.next();) {
      status.usage[rows.text(0)] = {rows.real(1), rows.integer(2)};
    }
    for (auto rows = database_.query("SELECT name FROM files WHERE name NOT LIKE '%/%' ORDER BY name"); rows.next();) {
      status.files.push_back(rows.text(0));
    }
    for (auto rows = database_.query("SELECT kind, photo, message FROM memory_moves ORDER BY id"); rows.next();) {
      status.memory_moves.push_back({static_cast<MemoryMove::Kind>(rows.integer(0)), rows.text(1), rows.text(2)});
    }
    status.summaries = results(select_results(whole_lot));
  });
  return status;
}

void Record::begin_run(const Recipe& recipe, std::span<const Listed> photos, const std::string& device, bool is_watch) {
  database_.transaction([&] {
    remember(live, is_watch ? "{}" : "");
    remember(lots_taken, "");
    // A batch may have taken photos and reviews that the watch has yet to hold against its closed lots.
    if (is_watch) remember(review_taken, "not yet");
    database_.run("UPDATE latest_run SET finished = 0, device = ?", device);
    replace_results(whole_lot, {});
    database_.script(
        R"(
      DELETE FROM recipe; DELETE FROM claimed; DELETE FROM history WHERE owner = '';
      UPDATE photos SET state = 'unlisted' WHERE state IN ('waiting', 'done', 'failed'))");
    for (const auto& [key, value] : recipe) database_.run("INSERT INTO recipe VALUES (?, ?)", key, value);
    for (const Listed& photo : photos) list(photo);
  });
}

void Record::list(const Listed& photo) {
  const auto& [file, stamp, done, failure] = photo;
  const char* state = done ? "done" : failure ? "failed" : "waiting";
  database_.run(R"(
    INSERT INTO photos (path, name, state, reason, given_time) VALUES (?1, ?2, ?3, nullif(?4, ''), ?6)
    ON CONFLICT (path) DO UPDATE SET name = ?2, state = ?3, reason = nullif(?4, ''), stamp = iif(?3 = 'done', ?5, stamp),
      given_time = ?6)",
                file->path.native(), file->name, state, failure.value_or(""), stamp, file->time);
}

void Record::enlist(std::span<const Listed> photos) {
  database_.transaction([&] {
    for (const Listed& photo : photos) list(photo);
  });
}

void Record::unlist(const PhotoFile& photo) {
  database_.run("UPDATE photos SET state = 'unlisted' WHERE path = ?", photo.path.native());
}

std::vector<PhotoFile> Record::store(
    std::span<const StoredResult> stored_results, const Usage& usage,
    const std::function<bool(const PhotoFile&, const StoredResult&)>& is_another_photo) {
  std::vector<PhotoFile> replaced;
  database_.transaction([&] {
    for (const StoredResult& result : stored_results) {
      for (const PhotoFile& file :
           select_photos("path = ? AND stamp NOT NULL AND checksum IS NOT ?", result.path, result.version.checksum)) {
        if (is_another_photo(file, result)) replaced.push_back(set_aside(file));
      }
      result.failure ? store_failure(result) : store_results(result);
    }
    add_usage(usage);
  });
  return replaced;
}

void Record::store_departed(const PhotoFile& photo, const StoredResult& result) {
  database_.transaction([&] {
    list({&photo, {}});
    store_results(result);
    unlist(photo);
  });
}

/// Frees a photo's path for another, and returns the photo as the record knows it from now on.
PhotoFile Record::set_aside(PhotoFile photo) {
  const auto id = database_.integer("SELECT id FROM photos WHERE path = ?", photo.path.native());
  const std::string path = former_path(photo.path, std::to_string(id));
  database_.run(R"(
    UPDATE photos SET path = ?, state = 'unlisted',
      reason = iif(checksum IS NULL, 'it could not be read, and another photo has taken its name', NULL) WHERE id = ?)",
                path, id);
  list({&photo, {}});
  photo.path = path;
  return photo;
}

void Record::store_failure(const StoredResult& result) {
  database_.run("UPDATE photos SET state = 'failed', reason = ?, filed_as = NULL WHERE path = ?", *result.failure,
                result.path);
  // They keep it in its day once it has left a watched folder.
  database_.run(
      "UPDATE photos SET stamp = ?, camera_time = ?, file_time = ?, arrival_time = ? WHERE path = ? AND checksum IS "
      "NULL",
      result.version.stamp, result.capture.camera_time, file_time_in(result.version.stamp), result.arrival,
      result.path);
}

void Record::store_results(const StoredResult& result) {
  const std::int64_t id = database_.integer("SELECT id FROM photos WHERE path = ?", result.path);
  const auto& [size, camera_time, camera_model] = result.capture;
  database_.run(R"(
    UPDATE photos SET state = 'done', reason = NULL, stamp = ?1, checksum = ?2, discarded = 0, width = ?3, height = ?4,
      camera_time = ?5, camera_model = ?6, arrival_time = ?7, file_time = iif(checksum IS ?2, file_time, ?8),
      moment = NULL, next_moment = NULL, filed_as = NULL
    WHERE id = ?9)",
                result.version.stamp, result.version.checksum, size.width, size.height, camera_time, camera_model,
                result.arrival, file_time_in(result.version.stamp), id);
  replace_results(id, result);
}

void Record::move(const PhotoFile& from, const PhotoFile& to) {
  database_.run("UPDATE OR REPLACE photos SET path = ?, name = ?, filed_as = NULL WHERE path = ?", to.path.native(),
                to.name, from.path.native());
}

void Record::set_device(const std::string& device) {
  database_.run("UPDATE latest_run SET device = ?1 WHERE device != ?1", device);
}

void Record::replace_usage(const Usage& usage) {
  database_.transaction([&] {
    database_.run("DELETE FROM usage");
    add_usage(usage);
  });
}

void Record::store_moves(std::vector<MemoryMove>& moves) {
  if (moves.empty()) return;
  database_.transaction([&] {
    for (const auto& [kind, photo, message] : moves) {
      database_.run("INSERT INTO memory_moves VALUES (NULL, ?, ?, ?)", static_cast<std::int64_t>(kind), photo, message);
    }
    database_.run("DELETE FROM memory_moves WHERE id <= (SELECT max(id) FROM memory_moves) - 1000");
  });
  moves.clear();
}

void Record::claim_file(const std::string& name) {
  if (!has_file(name)) {
    // Sub-folders are guarded by their markers.
    const std::filesystem::path file = database_.file().parent_path() / name;
    if (name.find('/') == std::string::npos && std::filesystem::exists(file)) {
      throw Error(file.string() +
                  ": this job did not write this file, and will not write over it; move it, or choose another folder");
    }
    database_.run("INSERT INTO files VALUES (?)", name);
  }
  database_.run("INSERT OR IGNORE INTO claimed VALUES (?)", name);
}

bool Record::has_file(const std::string& name) const {
  return database_.integer("SELECT count(*) FROM files WHERE name = ?", name) > 0;
}

std::vector<std::string> Record::files_in(const std::string& sub_folder) const {
  std::vector<std::string> names;
  for (auto rows = database_.query("SELECT name FROM files WHERE instr(name, ?) = 1", sub_folder + "/"); rows.next();)
    names.push_back(rows.text(0));
  return names;
}

void Record::forget_claims() { database_.run("DELETE FROM claimed"); }

std::string Record::recall(const std::string& key) const {
  return database_.text("SELECT value FROM notes WHERE key = ?", key);
}

void Record::remember(const std::string& key, const std::string& value) {
  database_.run("INSERT OR REPLACE INTO notes VALUES (?, ?)", key, value);
}

void Record::enqueue(const std::string& step, const std::string& subject, const std::string& news,
                     const outputs::Message& message) {
  database_.run(R"(
    INSERT INTO outbox SELECT NULL, ?1, ?2, ?3, ?4, ?5, ?6
    WHERE ?3 IS NOT (SELECT news FROM outbox WHERE step = ?1 AND subject = ?2 ORDER BY number DESC LIMIT 1))",
                step, subject, news, message.id, message.address, Blob{message.body});
}

void Record::finish_run(const Results& summaries, const Usage& usage, OutputFolder& folder) {
  database_.transaction([&] {
    remove_unclaimed_files(folder);
    replace_results(whole_lot, StoredResult::of(summaries, registry_));
    add_usage(usage);
    database_.run("UPDATE latest_run SET finished = NOT EXISTS (SELECT 1 FROM photos WHERE state = 'waiting')");
  });
}

void Record::add_usage(const Usage& usage) {
  for (const auto& [step, used] : usage) {
    database_.run(
        "INSERT INTO usage VALUES (?1, ?2, ?3) ON CONFLICT (step) DO UPDATE "
        "SET seconds = seconds + ?2, peak_memory_bytes = max(peak_memory_bytes, ?3)",
        step, used.seconds, used.peak_memory_bytes);
  }
}

void Record::replace_results(std::int64_t photo, const StoredResult& result) {
  database_.run("DELETE FROM results WHERE photo = ?", photo);
  database_.run("DELETE FROM warnings WHERE photo = ?", photo);
  for (const std::string& warning : result.warnings) {
    database_.run("INSERT OR IGNORE INTO warnings VALUES (?, ?)", photo, warning);
  }
  for (const auto& [step, port, type, bytes] : result.rows) {
    database_.run("INSERT INTO results VALUES (?, ?, ?, ?, ?)", photo, step, port, type, Blob{bytes});
  }
}

StoredResult Record::select_results(std::int64_t photo) const {
  StoredResult result;
  for (auto rows = database_.query("SELECT step, port, type, value FROM results WHERE photo = ?", photo);
       rows.next();) {
    result.rows.push_back({rows.text(0), rows.text(1), rows.text(2), rows.text(3)});
  }
  for (auto rows = database_.query("SELECT message FROM warnings WHERE photo = ?", photo); rows.next();) {
    result.warnings.push_back(rows.text(0));
  }
  return result;
}

void Record::remove_unclaimed_files(OutputFolder& folder) {
  for (auto rows = database_.query("SELECT name FROM files WHERE name NOT IN claimed"); rows.next();) {
    folder.remove(rows.text(0));
  }
  database_.run("DELETE FROM files WHERE name NOT IN claimed");
}

}  // namespace velours::job
