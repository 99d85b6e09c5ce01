#include "jobs/record_format.hpp"

#include <fmt/format.h>

#include "quality/mail/sent_notes.hpp"

namespace velours::job {
namespace {

constexpr const char* photos_table = R"(
  CREATE TABLE photos (
    id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, name TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('waiting', 'done', 'failed', 'unlisted')),
    reason TEXT, stamp TEXT, checksum TEXT, discarded INTEGER NOT NULL DEFAULT 0,
    given_time INTEGER, width INTEGER, height INTEGER, camera_time TEXT, camera_model TEXT,
    file_time INTEGER, arrival_time INTEGER);
  CREATE INDEX photos_by_stamp ON photos (stamp);
  CREATE INDEX photos_by_checksum ON photos (checksum, name);
)";

constexpr const char* other_tables = R"(
  CREATE TABLE latest_run (finished INTEGER NOT NULL, device TEXT NOT NULL);
  INSERT INTO latest_run VALUES (0, '');
  CREATE TABLE recipe (key TEXT PRIMARY KEY, value TEXT NOT NULL);
  CREATE TABLE results (
    photo INTEGER NOT NULL, step TEXT NOT NULL, port TEXT NOT NULL, type TEXT NOT NULL, value BLOB NOT NULL,
    PRIMARY KEY (photo, step, port));
  CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
  CREATE TABLE warnings (photo INTEGER NOT NULL, message TEXT NOT NULL, UNIQUE (photo, message));
  CREATE TABLE usage (step TEXT PRIMARY KEY, seconds REAL NOT NULL, peak_memory_bytes INTEGER NOT NULL);
  CREATE TABLE memory_moves (id INTEGER PRIMARY KEY, kind INTEGER NOT NULL, photo TEXT NOT NULL, message TEXT NOT NULL);
  CREATE TABLE files (name TEXT PRIMARY KEY) WITHOUT ROWID;
)";

/// Format 1 kept frame signatures in a table of their own. These are their rows among the results.
constexpr const char* signatures_of_format_1 =
    "SELECT photo, '', 'frame_signature', 'frame_signature', cells FROM looks WHERE length(cells) > 0";

/// Format 1 kept the EXIF time with the signature, and a video's start in a note. A frame's path is VIDEO#t=SECONDS.
std::string photos_of_format_1(std::string_view table) {
  return fmt::format(R"(
    SELECT id, path, name, state, reason, stamp, checksum, 0 AS discarded,
      (SELECT value + CAST(round(1000 * substr(path, length(rtrim(path, '0123456789.')) + 1)) AS INTEGER) FROM notes
       WHERE path GLOB '*#t=*' AND key = 'start of ' || substr(path, 1, length(rtrim(path, '0123456789.')) - 3)) AS given_time,
      NULL AS width, NULL AS height, camera_time, NULL AS camera_model,
      1000 * CAST(substr(stamp, instr(stamp, ' ') + 1) AS INTEGER) AS file_time, NULL AS arrival_time
    FROM {} LEFT JOIN looks ON photo = id)",
                     table);
}

/// Format 1 knew a report that was sent by a checksum of its wording, which has changed. Its findings have not.
void migrate_sent_mails(Database& database, const Registry& registry) {
  const auto type = registry.data_types().find(Composition::type_name);
  if (type == registry.data_types().end()) return;
  std::string findings;
  for (auto rows = database.query("SELECT value FROM results WHERE photo = ? AND type = ?", whole_lot, type->first);
       rows.next();) {
    try {
      findings += mail::checksum_of_findings(type->second.load(rows.text(0)).get<Composition>()) + " ";
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a damaged summary is made again, and then sent
    }
  }
  // A note is of an earlier report if the latest one did not reach its recipient.
  database.run(R"(
    UPDATE notes SET value = ?1 WHERE ?1 != '' AND substr(key, instr(key, ' '), 9) = ' sent to ' AND NOT EXISTS (
      SELECT 1 FROM warnings WHERE photo = ?2 AND (
        instr(message, substr(key, 1, instr(key, ' ') - 1) || ': the mail was not sent') = 1 OR
        instr(message, 'the mail to ' || substr(key, instr(key, ' ') + 9) || ' was not sent'))))",
               findings, whole_lot);
}

}  // namespace

void create_tables(Database& database) {
  database.script(fmt::format("{}{}PRAGMA application_id = {}; PRAGMA user_version = {}", photos_table, other_tables,
                              record_application_id, record_format));
}

void view_format_1(Database& database) {
  database.script(fmt::format(R"(
    PRAGMA temp_store = MEMORY;
    CREATE TEMP VIEW photos AS {};
    CREATE TEMP VIEW results AS SELECT * FROM main.results UNION ALL {})",
                              photos_of_format_1("main.photos"), signatures_of_format_1));
}

void migrate_format_1(Database& database, const Registry& registry) {
  database.script(fmt::format(R"(
    ALTER TABLE photos RENAME TO photos_1; {} INSERT INTO photos {}; DROP TABLE photos_1;
    INSERT INTO results {}; DROP TABLE looks;
    DELETE FROM notes WHERE instr(key, 'start of ') = 1;
    PRAGMA user_version = 2)",
                              photos_table, photos_of_format_1("photos_1"), signatures_of_format_1));
  migrate_sent_mails(database, registry);
}

}  // namespace velours::job
