#include "jobs/review_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/files.hpp"

namespace velours::job {
namespace {

constexpr int review_format = 2;

/// The random ids tell the same entry in two jobs.
constexpr const char* tables = R"(
  CREATE TABLE IF NOT EXISTS corrections (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE DEFAULT (hex(randomblob(16))), checksum TEXT NOT NULL,
    photo TEXT NOT NULL, object INTEGER NOT NULL, mask BLOB NOT NULL, old_class TEXT NOT NULL, new_class TEXT NOT NULL,
    who TEXT NOT NULL, time INTEGER NOT NULL, undone_by TEXT, undone_time INTEGER);
  CREATE TABLE IF NOT EXISTS draws (
    id TEXT PRIMARY KEY, time INTEGER NOT NULL, unchecked_labels TEXT NOT NULL, has_come_back INTEGER NOT NULL);
  CREATE TABLE IF NOT EXISTS candidates (
    draw TEXT NOT NULL, checksum TEXT NOT NULL, is_drawn INTEGER NOT NULL, PRIMARY KEY (draw, checksum)) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS exported (checksum TEXT NOT NULL, files TEXT NOT NULL, PRIMARY KEY (checksum, files));
  CREATE TABLE IF NOT EXISTS rounds (id TEXT PRIMARY KEY, time INTEGER NOT NULL, candidates INTEGER NOT NULL);
  CREATE TABLE IF NOT EXISTS round_candidates (
    checksum TEXT NOT NULL, round TEXT NOT NULL, PRIMARY KEY (checksum, round)) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS checks (
    round TEXT NOT NULL, place INTEGER NOT NULL, checksum TEXT NOT NULL, outcome TEXT NOT NULL DEFAULT '', who TEXT,
    time INTEGER, objects BLOB, PRIMARY KEY (round, place));
  CREATE INDEX IF NOT EXISTS checks_by_checksum ON checks (checksum);
)";

constexpr const char* correction_columns =
    "number, photo, object, old_class, new_class, who, time, undone_by, undone_time";

Correction correction_in(const Database::Query& row) {
  return {row.integer(0), row.text(1), static_cast<int>(row.integer(2)), row.text(3),
          row.text(4),    row.text(5), row.time(6).value_or(Time()),     row.text(7),
          row.time(8)};
}

std::string joined(const Names& files) { return fmt::to_string(fmt::join(files, " ")); }

/// The format, which is 0 until the tables are there. A restart is no remedy for damage to this file.
std::int64_t expect_known_format(const Database& database) try {
  const auto format = database.integer("PRAGMA user_version");
  if (format <= review_format) return format;
  throw Error(fmt::format("{}: it has format {}, and this Velours reads up to {}; upgrade Velours",
                          database.file().string(), format, review_format));
} catch (const DamagedDatabase&) {
  throw Error(
      database.file().string() +
      ": it is damaged, and holds the job's audits and corrections; restore it, or move it away to go on without them");
}

std::optional<Database> open_if_present(const std::filesystem::path& folder) {
  std::error_code counts_as_absent;
  if (!exists(folder / ReviewFile::file_name, counts_as_absent)) return std::nullopt;
  Database database = Database::to_read(folder / ReviewFile::file_name, /*has_writer=*/true);
  return expect_known_format(database) > 0 ? std::optional(std::move(database)) : std::nullopt;
}

bool has_rounds(const Database& database) { return database.integer("PRAGMA user_version") > 1; }

std::vector<ReviewFile::Round> rounds_in(const Database& database) {
  std::vector<ReviewFile::Round> rounds;
  for (auto row = database.query("SELECT time, candidates, id FROM rounds ORDER BY time"); row.next();) {
    ReviewFile::Round round{row.time(0).value_or(Time()), static_cast<std::size_t>(row.integer(1)), {}, row.text(2)};
    for (auto photos = database.query("SELECT checksum, outcome FROM checks WHERE round = ? ORDER BY place", round.id);
         photos.next();)
      round.photos.push_back({photos.text(0), photos.text(1)});
    rounds.push_back(std::move(round));
  }
  return rounds;
}

}  // namespace

Time time_now() { return std::chrono::floor<Time::duration>(std::chrono::system_clock::now()); }

std::set<std::string> ReviewFile::Contents::drawn() const {
  std::set<std::string> checksums;
  for (const Draw& draw : draws) checksums.insert(draw.drawn.begin(), draw.drawn.end());
  for (const Round& round : rounds) {
    for (const Round::Photo& photo : round.photos) checksums.insert(photo.checksum);
  }
  return checksums;
}

std::size_t ReviewFile::Round::checked() const {
  return photos.size() - std::ranges::count(photos, "", &Photo::outcome);
}

Names ReviewFile::Contents::rounds_open_to(const std::string& checksum) const {
  Names ids;
  if (!database) return ids;
  for (auto rows = database->query("SELECT round FROM round_candidates WHERE checksum = ?", checksum); rows.next();)
    ids.push_back(rows.text(0));
  return ids;
}

std::string ReviewFile::Contents::confirmed_objects(const std::string& checksum) const {
  return database ? database->text("SELECT objects FROM checks WHERE checksum = ? AND outcome = 'confirmed'", checksum)
                  : "";
}

std::string ReviewFile::stamp(const std::filesystem::path& folder) { return stamp_of(folder / file_name); }

std::string ReviewFile::revision(const std::filesystem::path& folder) {
  const std::optional<Database> database = open_if_present(folder);
  if (!database) return {};
  std::string revision = database->text("SELECT nullif(count(*), 0) || ' ' || count(undone_time) FROM corrections");
  if (has_rounds(*database))
    revision += database->text("SELECT ' ' || sum(outcome != '') || ' ' || max(time) FROM checks");
  return revision;
}

bool ReviewFile::Contents::may_be_trained_on(const std::string& checksum, const Names& files) const {
  const auto [first, end] = exported.equal_range(checksum);
  return std::any_of(first, end, [&](const auto& entry) { return entry.second != joined(files); });
}

ReviewFile::Contents ReviewFile::read(const std::filesystem::path& folder) {
  Contents contents;
  std::optional<Database> opened = open_if_present(folder);
  if (!opened) return contents;
  Database& database = *opened;
  database.transaction([&] {
    const std::string sql =
        fmt::format("SELECT {}, checksum, mask FROM corrections ORDER BY time, number", correction_columns);
    for (auto rows = database.query(sql); rows.next();)
      contents.corrections.push_back({correction_in(rows), rows.text(9), unpack_mask(rows.text(10))});
    for (auto draws = database.query("SELECT id, time, unchecked_labels, has_come_back FROM draws ORDER BY time");
         draws.next();) {
      Draw& draw = contents.draws.emplace_back(
          Draw{draws.time(1).value_or(Time()), {}, {}, draws.text(2), draws.text(0), draws.integer(3) != 0});
      for (auto rows = database.query("SELECT checksum, is_drawn FROM candidates WHERE draw = ?", draws.text(0));
           rows.next();) {
        draw.candidates.push_back(rows.text(0));
        if (rows.integer(1) != 0) draw.drawn.insert(rows.text(0));
      }
    }
    for (auto rows = database.query("SELECT checksum, files FROM exported"); rows.next();)
      contents.exported.emplace(rows.text(0), rows.text(1));
    if (has_rounds(database)) contents.rounds = rounds_in(database);
  });
  if (!contents.rounds.empty()) contents.database = std::make_shared<Database>(std::move(database));
  return contents;
}

ReviewFile::ReviewFile(const std::filesystem::path& folder) : database_(Database::to_write(folder / file_name)) {
  if (expect_known_format(database_) < review_format)
    database_.script(fmt::format("BEGIN IMMEDIATE; {} PRAGMA user_version = {}; COMMIT", tables, review_format));
}

Correction ReviewFile::add(const StoredCorrection& stored) {
  const Correction& own = stored.correction;
  Correction added;
  database_.transaction([&] {
    auto row = database_.query(fmt::format(R"(
      INSERT INTO corrections (checksum, photo, object, mask, old_class, new_class, who, time)
      VALUES (?1, ?2, iif(?5 = '', {} + (SELECT coalesce(max(number), 0) + 1 FROM corrections), ?3), ?4, ?5, ?6, ?7, ?8)
      RETURNING {})",
                                           first_added_id, correction_columns),
                               stored.checksum, own.photo, own.object, Blob{pack_mask(stored.mask)}, own.from, own.to,
                               own.who, std::optional(time_now()));
    while (row.next()) added = correction_in(row);
  });
  return added;
}

Correction ReviewFile::undo(std::int64_t number, const std::string& who) {
  std::optional<Correction> undone;
  const std::string sql = fmt::format(
      "UPDATE corrections SET undone_by = ?, undone_time = ? WHERE number = ? AND undone_time IS NULL RETURNING {}",
      correction_columns);
  for (auto row = database_.query(sql, who, std::optional(time_now()), number); row.next();)
    undone = correction_in(row);
  if (undone) return *undone;
  const bool is_known = database_.integer("SELECT count(*) FROM corrections WHERE number = ?", number) > 0;
  throw Error(is_known ? fmt::format("correction {} is undone already", number)
                       : fmt::format("the job has no correction {}", number));
}

void ReviewFile::add(const Draw& draw) {
  const std::string id = database_.text("SELECT hex(randomblob(16))");
  database_.transaction([&] {
    database_.run("INSERT INTO draws VALUES (?, ?, ?, 0)", id, std::optional(draw.when), draw.unchecked_labels);
    for (const std::string& checksum : draw.candidates)
      database_.run("INSERT INTO candidates VALUES (?, ?, ?)", id, checksum, draw.drawn.contains(checksum) ? 1 : 0);
  });
}

void ReviewFile::add(const Round& round, const Names& candidates) {
  const std::string id = database_.text("SELECT hex(randomblob(8))");
  database_.transaction([&] {
    database_.run("INSERT INTO rounds VALUES (?, ?, ?)", id, std::optional(round.when), candidates.size());
    for (const std::string& checksum : candidates)
      database_.run("INSERT INTO round_candidates VALUES (?, ?)", checksum, id);
    for (std::size_t place = 0; place < round.photos.size(); ++place)
      database_.run("INSERT INTO checks (round, place, checksum) VALUES (?, ?, ?)", id, place,
                    round.photos[place].checksum);
  });
}

bool ReviewFile::check(const std::string& checksum, const std::string& outcome, std::string_view objects,
                       const std::string& who) {
  database_.run(R"(
    UPDATE checks AS own SET outcome = ?2, objects = ?3, who = ?4, time = ?5 WHERE checksum = ?1 AND
      place + (?2 = '') = (SELECT count(*) FROM checks WHERE round = own.round AND outcome != ''))",
                checksum, outcome, Blob{objects}, who, std::optional(time_now()));
  return database_.integer("SELECT changes()") > 0;
}

void ReviewFile::mark_come_back(const Draw& draw) {
  database_.run("UPDATE draws SET has_come_back = 1 WHERE id = ?", draw.id);
}

void ReviewFile::mark_exported(const Names& checksums, const Names& files) {
  database_.transaction([&] {
    for (const std::string& checksum : checksums)
      database_.run("INSERT OR IGNORE INTO exported VALUES (?, ?)", checksum, joined(files));
  });
}

void ReviewFile::merge(const std::filesystem::path& other_folder) {
  database_.run("ATTACH ? AS other", absolute(other_folder / file_name).native());
  database_.transaction([&] {
    database_.script(R"(
      INSERT INTO corrections
        SELECT NULL, id, checksum, photo, object, mask, old_class, new_class, who, time, undone_by, undone_time
        FROM other.corrections WHERE true ORDER BY number
        ON CONFLICT (id) DO UPDATE SET undone_by = excluded.undone_by, undone_time = excluded.undone_time
        WHERE undone_time IS NULL;
      INSERT INTO draws SELECT * FROM other.draws WHERE true
        ON CONFLICT (id) DO UPDATE SET has_come_back = max(has_come_back, excluded.has_come_back);
      INSERT OR IGNORE INTO candidates SELECT * FROM other.candidates;
      INSERT OR IGNORE INTO exported SELECT * FROM other.exported)");
    if (database_.integer("PRAGMA other.user_version") < 2) return;
    database_.script(R"(
      INSERT OR IGNORE INTO rounds SELECT * FROM other.rounds;
      INSERT OR IGNORE INTO round_candidates SELECT * FROM other.round_candidates;
      INSERT INTO checks SELECT * FROM other.checks WHERE true
        ON CONFLICT (round, place) DO UPDATE SET outcome = excluded.outcome, who = excluded.who, time = excluded.time,
          objects = excluded.objects
        WHERE excluded.time > coalesce(time, 0))");
  });
  database_.run("DETACH other");
}

}  // namespace velours::job
