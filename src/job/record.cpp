#include "job/record.hpp"

#include <fmt/format.h>

#include "core/frame_name.hpp"
#include "job/status.hpp"

namespace velours::job {
namespace {

constexpr std::int64_t application_id = 0x56454C4F;  // "VELO"

/// The `photo` of the summaries' results.
constexpr std::int64_t whole_lot = 0;

/// With a video's path, the key of a note that holds its start in Unix milliseconds.
constexpr std::string_view video_start = "start of ";

constexpr const char* tables = R"(
  CREATE TABLE latest_run (finished INTEGER NOT NULL, device TEXT NOT NULL);
  INSERT INTO latest_run VALUES (0, '');
  CREATE TABLE recipe (key TEXT PRIMARY KEY, value TEXT NOT NULL);
  CREATE TABLE photos (
    id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, name TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('waiting', 'done', 'failed', 'unlisted')),
    reason TEXT, stamp TEXT, checksum TEXT);
  CREATE TABLE results (
    photo INTEGER NOT NULL, step TEXT NOT NULL, port TEXT NOT NULL, type TEXT NOT NULL, value BLOB NOT NULL,
    PRIMARY KEY (photo, step, port));
  CREATE TABLE looks (photo INTEGER PRIMARY KEY, cells BLOB NOT NULL, camera_time TEXT NOT NULL);
  CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
  CREATE TABLE warnings (photo INTEGER NOT NULL, message TEXT NOT NULL, UNIQUE (photo, message));
  CREATE TABLE usage (step TEXT PRIMARY KEY, seconds REAL NOT NULL, peak_memory_bytes INTEGER NOT NULL);
  CREATE TABLE memory_moves (id INTEGER PRIMARY KEY, kind INTEGER NOT NULL, photo TEXT NOT NULL, message TEXT NOT NULL);
  CREATE TABLE files (name TEXT PRIMARY KEY) WITHOUT ROWID;
)";

}  // namespace

Record::Record(const std::filesystem::path& folder, const Registry& registry, Mode mode)
    : database_(folder / file_name, mode == Mode::write), registry_(registry) {
  const bool is_blank = database_.integer("SELECT count(*) FROM sqlite_schema") == 0;
  if (is_blank && mode == Mode::read) throw Error(database_.file().string() + ": the job has not begun yet");
  if (!is_blank && database_.integer("PRAGMA application_id") != application_id) {
    throw Error(database_.file().string() + ": this database is not a Velours record; choose another folder");
  }
  if (const auto format = database_.integer("PRAGMA user_version"); format > format_version) {
    throw Error(fmt::format("{}: the record has format {}, and this Velours reads up to {}; upgrade Velours",
                            database_.file().string(), format, format_version));
  }
  if (mode == Mode::read) return;
  // The log lets others read while the job writes, and FULL makes a commit outlast a power cut. Rows are met in order,
  // so a larger cache would only make memory grow with the lot.
  database_.script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -256;"
      "CREATE TEMP TABLE claimed (name TEXT PRIMARY KEY) WITHOUT ROWID");
  if (is_blank) create();
}

void Record::create() {
  database_.transaction([&] {
    database_.script(tables);
    database_.script(
        fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, format_version));
    // The files of a record that was lost are still Velours' own.
    for (const std::string& name : files_in_status(database_.file().parent_path()))
      database_.run("INSERT OR IGNORE INTO files VALUES (?)", name);
  });
}

void Record::discard(OutputFolder& folder, const Registry& registry) {
  const auto remove_record = [&] {
    for (const char* suffix : {"-wal", "-shm", ""}) folder.remove(std::string(file_name) + suffix);
  };
  const auto remove_files = [&] {
    Record record(folder.path(), registry, Mode::write);
    // First, so that a crash cannot leave results whose summaries look finished but are gone.
    record.database_.run("UPDATE latest_run SET finished = 0");
    record.remove_unclaimed_files(folder);
  };
  try {
    remove_files();
  } catch (const DamagedDatabase&) {
    remove_record();
    remove_files();
  }
  remove_record();
}

Recipe Record::recipe() const {
  Recipe recipe;
  auto rows =
      database_.query("SELECT key, value FROM recipe WHERE EXISTS (SELECT 1 FROM photos WHERE checksum NOT NULL)");
  while (rows.next()) recipe[rows.text(0)] = rows.text(1);
  return recipe;
}

std::vector<PhotoFile> Record::photos(std::string_view state) const {
  std::vector<PhotoFile> found;
  for (auto rows = database_.query("SELECT path, name FROM photos WHERE state = ? ORDER BY name", state);
       rows.next();) {
    PhotoFile& photo = found.emplace_back(PhotoFile{rows.text(0), rows.text(1)});
    const auto frame = FrameName::of(photo.path.native());
    if (const auto start = frame ? parse_number(recall(std::string(video_start) + frame->video)) : std::nullopt) {
      photo.time = Time(std::chrono::milliseconds(std::llround(*start))) + frame->offset;
    }
  }
  return found;
}

Version Record::version(const PhotoFile& photo) const {
  auto rows = database_.query("SELECT stamp, checksum FROM photos WHERE path = ?", photo.path.native());
  return rows.next() ? Version{rows.text(0), rows.text(1)} : Version();
}

std::string Record::failure(const PhotoFile& photo) const {
  return database_.text("SELECT reason FROM photos WHERE path = ?", photo.path.native());
}

std::string Record::camera_time(const PhotoFile& photo) const {
  return database_.text("SELECT camera_time FROM looks JOIN photos ON id = photo WHERE path = ?", photo.path.native());
}

Outcome Record::outcome(const PhotoFile& photo) const {
  // While this row is open, all is read from one moment.
  auto row = database_.query("SELECT id, stamp, checksum FROM photos WHERE path = ?", photo.path.native());
  if (!row.next()) throw Error(fmt::format("{}: the record lacks {}", database_.file().string(), photo.name));
  Outcome outcome = select_results(row.integer(0));
  outcome.path = photo.path;
  outcome.version = {row.text(1), row.text(2)};
  return outcome;
}

Results Record::results(const Outcome& outcome) const {
  try {
    return outcome.results(registry_);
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
    status.total = database_.integer("SELECT count(*) FROM photos WHERE state != 'unlisted'");
    status.lot.done = database_.integer("SELECT count(*) FROM photos WHERE state = 'done'");
    for (auto rows = database_.query("SELECT name, reason FROM photos WHERE state = 'failed' ORDER BY name");
         rows.next();) {
      status.lot.failed.push_back({rows.text(0), rows.text(1)});
    }
    status.unlisted = database_.integer("SELECT count(*) FROM photos WHERE state = 'unlisted' AND checksum NOT NULL");
    for (auto rows = database_.query("SELECT name, message FROM warnings LEFT JOIN photos ON id = photo WHERE state = "
                                     "'done' OR id IS NULL ORDER BY name");
         rows.next();) {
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

void Record::begin_run(const Recipe& recipe, std::span<const Listed> photos, const std::string& device) {
  database_.transaction([&] {
    database_.run("UPDATE latest_run SET finished = 0, device = ?", device);
    replace_results(whole_lot, {});
    database_.script(
        "DELETE FROM recipe; DELETE FROM claimed; UPDATE photos SET state = 'unlisted' WHERE state != 'unlisted'");
    database_.run("DELETE FROM notes WHERE instr(key, ?) = 1", video_start);
    for (const auto& [key, value] : recipe) database_.run("INSERT INTO recipe VALUES (?, ?)", key, value);
    for (const Listed& photo : photos) list(photo);
  });
}

void Record::list(const Listed& photo) {
  const auto& [file, stamp, done, failure] = photo;
  database_.run(
      "INSERT INTO photos (path, name, state, reason) VALUES (?1, ?2, ?3, nullif(?4, '')) ON CONFLICT (path) DO UPDATE "
      "SET name = ?2, state = ?3, reason = nullif(?4, ''), stamp = iif(?3 = 'done', ?5, stamp)",
      file->path.native(), file->name,
      done      ? "done"
      : failure ? "failed"
                : "waiting",
      failure.value_or(""), stamp);
  if (const auto frame = FrameName::of(file->path.native()); frame && file->time) {
    remember(std::string(video_start) + frame->video,
             std::to_string((*file->time - frame->offset).time_since_epoch().count()));
  }
}

void Record::enlist(std::span<const Listed> photos) {
  database_.transaction([&] {
    for (const Listed& photo : photos) list(photo);
  });
}

void Record::store(std::span<const Outcome> outcomes, const Usage& usage) {
  database_.transaction([&] {
    for (const Outcome& outcome : outcomes) {
      if (outcome.failure) {
        database_.run("UPDATE photos SET state = 'failed', reason = ? WHERE path = ?", *outcome.failure, outcome.path);
        continue;
      }
      const std::int64_t id = database_.integer("SELECT id FROM photos WHERE path = ?", outcome.path);
      database_.run("UPDATE photos SET state = 'done', reason = NULL, stamp = ?, checksum = ? WHERE id = ?",
                    outcome.version.stamp, outcome.version.checksum, id);
      replace_results(id, outcome);
    }
    add_usage(usage);
  });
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
  if (database_.integer("SELECT count(*) FROM files WHERE name = ?", name) == 0) {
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

std::string Record::recall(const std::string& key) const {
  return database_.text("SELECT value FROM notes WHERE key = ?", key);
}

void Record::remember(const std::string& key, const std::string& value) {
  database_.run("INSERT OR REPLACE INTO notes VALUES (?, ?)", key, value);
}

void Record::finish_run(const Results& summaries, const Usage& usage, OutputFolder& folder) {
  database_.transaction([&] {
    remove_unclaimed_files(folder);
    replace_results(whole_lot, Outcome::of(summaries, registry_));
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

void Record::replace_results(std::int64_t photo, const Outcome& outcome) {
  database_.run("DELETE FROM results WHERE photo = ?", photo);
  database_.run("DELETE FROM warnings WHERE photo = ?", photo);
  database_.run("DELETE FROM looks WHERE photo = ?", photo);
  if (!outcome.cells.empty()) {
    database_.run("INSERT INTO looks VALUES (?, ?, ?)", photo, Blob{outcome.cells}, outcome.camera_time);
  }
  for (const std::string& warning : outcome.warnings) {
    database_.run("INSERT OR IGNORE INTO warnings VALUES (?, ?)", photo, warning);
  }
  for (const auto& [step, port, type, bytes] : outcome.rows) {
    database_.run("INSERT INTO results VALUES (?, ?, ?, ?, ?)", photo, step, port, type, Blob{bytes});
  }
}

Outcome Record::select_results(std::int64_t photo) const {
  Outcome outcome;
  for (auto rows = database_.query("SELECT step, port, type, value FROM results WHERE photo = ?", photo);
       rows.next();) {
    outcome.rows.push_back({rows.text(0), rows.text(1), rows.text(2), rows.text(3)});
  }
  for (auto rows = database_.query("SELECT message FROM warnings WHERE photo = ?", photo); rows.next();) {
    outcome.warnings.push_back(rows.text(0));
  }
  if (auto look = database_.query("SELECT cells, camera_time FROM looks WHERE photo = ?", photo); look.next()) {
    outcome.cells = look.text(0);
    outcome.camera_time = look.text(1);
  }
  return outcome;
}

void Record::remove_unclaimed_files(OutputFolder& folder) {
  for (auto rows = database_.query("SELECT name FROM files WHERE name NOT IN claimed"); rows.next();) {
    folder.remove(rows.text(0));
  }
  database_.run("DELETE FROM files WHERE name NOT IN claimed");
}

}  // namespace velours::job
