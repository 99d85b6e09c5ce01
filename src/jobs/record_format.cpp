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

// What format 3 has added.

constexpr const char* filing_columns = R"(
  ALTER TABLE photos ADD COLUMN moment INTEGER;
  ALTER TABLE photos ADD COLUMN next_moment INTEGER;
  ALTER TABLE photos ADD COLUMN filed_as TEXT;
  CREATE INDEX photos_by_state ON photos (state, filed_as);
  CREATE INDEX photos_by_moment ON photos (moment) WHERE moment NOT NULL;
  CREATE INDEX photos_by_next_moment ON photos (next_moment) WHERE next_moment NOT NULL;
)";

/// `{0}` is the schema.
constexpr const char* line_tables = R"(
  CREATE TABLE {0}.history (
    number INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL,
    lot_id TEXT NOT NULL, day TEXT NOT NULL, start_time INTEGER, end_time INTEGER, first_photo INTEGER,
    last_photo INTEGER, fields TEXT NOT NULL, figures TEXT NOT NULL, folder TEXT NOT NULL, report TEXT NOT NULL,
    is_pending INTEGER NOT NULL DEFAULT 0, UNIQUE (owner, kind, name));
  CREATE INDEX {0}.history_by_end ON history (end_time);
  CREATE TABLE {0}.outbox (
    number INTEGER PRIMARY KEY, step TEXT NOT NULL, subject TEXT NOT NULL, news TEXT NOT NULL, id TEXT NOT NULL,
    address TEXT NOT NULL, body BLOB);
  CREATE INDEX {0}.outbox_by_subject ON outbox (step, subject);
  CREATE INDEX {0}.outbox_waiting ON outbox (step) WHERE body NOT NULL;
  CREATE TABLE {0}.alarms (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, text TEXT NOT NULL,
    facts TEXT NOT NULL, raised INTEGER NOT NULL, cleared INTEGER, last_seen INTEGER NOT NULL, told INTEGER NOT NULL);
)";

void add_format_3(Database& database) {
  database.script(fmt::format("{}{}PRAGMA user_version = 3", filing_columns, fmt::format(line_tables, "main")));
}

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

void migrate_format_1(Database& database, const Registry& registry) {
  database.script(fmt::format(R"(
    ALTER TABLE photos RENAME TO photos_1; {} INSERT INTO photos {}; DROP TABLE photos_1;
    INSERT INTO results {}; DROP TABLE looks;
    DELETE FROM notes WHERE instr(key, 'start of ') = 1)",
                              photos_table, photos_of_format_1("photos_1"), signatures_of_format_1));
  migrate_sent_mails(database, registry);
}

}  // namespace

void create_tables(Database& database) {
  database.script(fmt::format("{}{}PRAGMA application_id = {}", photos_table, other_tables, record_application_id));
  add_format_3(database);
}

void view_as_present_format(Database& database, std::int64_t format) {
  if (format == record_format) return;
  database.script(fmt::format(R"(
    PRAGMA temp_store = MEMORY; {}
    CREATE TEMP VIEW photos AS SELECT *, NULL AS moment, NULL AS next_moment, NULL AS filed_as FROM ({}))",
                              fmt::format(line_tables, "temp"),
                              format == 1 ? photos_of_format_1("main.photos") : "SELECT * FROM main.photos"));
  if (format == 1)
    database.script(
        fmt::format("CREATE TEMP VIEW results AS SELECT * FROM main.results UNION ALL {}", signatures_of_format_1));
}

void migrate(Database& database, std::int64_t format, const Registry& registry) {
  if (format == 1) migrate_format_1(database, registry);
  add_format_3(database);
}

}  // namespace velours::job
