#include "jobs/database.hpp"

#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sqlite3.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/write_failure.hpp"

namespace velours::job {
namespace {

/// The `errno` of creating a file there, or 0. It leaves none behind.
int try_creating_in(const std::filesystem::path& folder) {
  const int descriptor = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
  if (descriptor < 0) return errno;
  close(descriptor);
  return 0;
}

/// A write-ahead log needs memory that all its users share, which only a local disk can promise.
bool is_on_local_disk(const std::filesystem::path& file) {
  constexpr unsigned zfs = 0x2FC12FC1;
  constexpr auto local_kinds = std::to_array<unsigned>({EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                                        F2FS_SUPER_MAGIC, TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC, zfs});
  struct statfs disk{};
  return statfs(std::filesystem::absolute(file).parent_path().c_str(), &disk) == 0 &&
         std::ranges::count(local_kinds, static_cast<unsigned>(disk.f_type)) > 0;
}

bool allows(const std::filesystem::path& file, int right) {
  return faccessat(AT_FDCWD, file.c_str(), right, AT_EACCESS) == 0;
}

}  // namespace

Database::Query::Query(const Database& database, std::string_view sql)
    : database_(database), statement_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* statement = nullptr;
  database.check(
      sqlite3_prepare_v2(database.connection_.get(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr));
  statement_.reset(statement);
}

// A null pointer would bind NULL, and an empty view may hold one.
void Database::Query::bind(int index, std::string_view text) {
  database_.check(sqlite3_bind_text64(statement_.get(), index, text.empty() ? "" : text.data(), text.size(),
                                      SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Database::Query::bind(int index, Blob blob) {
  database_.check(sqlite3_bind_blob64(statement_.get(), index, blob.bytes.empty() ? "" : blob.bytes.data(),
                                      blob.bytes.size(), SQLITE_TRANSIENT));
}

void Database::Query::bind(int index, double number) {
  database_.check(sqlite3_bind_double(statement_.get(), index, number));
}

// As Unix milliseconds. A parameter that is left unbound is NULL.
void Database::Query::bind(int index, std::optional<Time> time) {
  if (time) bind_integer(index, time->time_since_epoch().count());
}

void Database::Query::bind_integer(int index, std::int64_t number) {
  database_.check(sqlite3_bind_int64(statement_.get(), index, number));
}

bool Database::Query::next() {
  const int status = sqlite3_step(statement_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) database_.check(status);
  return status == SQLITE_ROW;
}

std::int64_t Database::Query::integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }

double Database::Query::real(int column) const { return sqlite3_column_double(statement_.get(), column); }

std::optional<Time> Database::Query::time(int column) const {
  if (sqlite3_column_type(statement_.get(), column) == SQLITE_NULL) return std::nullopt;
  return Time(std::chrono::milliseconds(integer(column)));
}

std::string Database::Query::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {bytes, bytes + sqlite3_column_bytes(statement_.get(), column)};
}

Database Database::to_write(std::filesystem::path file) {
  return {std::move(file), SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE};
}

Database Database::to_read(std::filesystem::path file, bool has_writer) {
  const bool may_write = allows(file, W_OK) && allows(std::filesystem::absolute(file).parent_path(), W_OK);
  if (is_on_local_disk(file) && (may_write || has_writer)) return {std::move(file), SQLITE_OPEN_READWRITE};
  const bool has_log = allows(file.native() + "-wal", F_OK);
  if (has_log && has_writer) {
    throw Error(file.string() +
                ": the job is running on the machine that has this disk; read it there, or once it has ended");
  }
  if (has_log) {
    // A killed job's log is read into this process's own memory.
    Database killed(std::move(file), SQLITE_OPEN_READONLY, "vfs=unix-none");
    killed.script("PRAGMA locking_mode = EXCLUSIVE");
    return killed;
  }
  if (has_writer || allows(file.native() + "-journal", F_OK)) return {std::move(file), SQLITE_OPEN_READWRITE};
  return {std::move(file), SQLITE_OPEN_READONLY, "immutable=1"};
}

void Database::choose_journal() {
  // The log waits for the disk once for each change, and a rollback journal several times.
  script(is_on_local_disk(file_) ? "PRAGMA journal_mode = WAL" : "PRAGMA journal_mode = DELETE");
}

Database::Database(std::filesystem::path file, int flags, std::string_view uri_parameters)
    : file_(std::move(file)), connection_(nullptr, sqlite3_close_v2) {
  sqlite3* connection = nullptr;
  const std::string path =
      absl::StrReplaceAll(std::filesystem::absolute(file_).native(), {{"%", "%25"}, {"?", "%3F"}, {"#", "%23"}});
  const std::string uri = fmt::format("file://{}?{}", path, uri_parameters);
  const int status = sqlite3_open_v2(uri.c_str(), &connection, flags | SQLITE_OPEN_URI, nullptr);
  connection_.reset(connection);
  check(status);
  constexpr int patience_ms = 30'000;
  sqlite3_busy_timeout(connection, patience_ms);
}

void Database::script(const std::string& sql) {
  check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::transaction(const std::function<void()>& work) {
  if (sqlite3_get_autocommit(connection_.get()) == 0) return work();
  run("BEGIN");
  try {
    work();
    run("COMMIT");
  } catch (...) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Database::check(int status) const {
  if (status == SQLITE_OK) return;
  const std::string message = fmt::format("{}: {}", file_.string(), sqlite3_errmsg(connection_.get()));
  if (status == SQLITE_NOMEM) throw OutOfMemory(message);
  if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB) {
    throw DamagedDatabase(message + "; restore it, or begin again with --restart");
  }
  // SQLite tells of a full disk in three ways. When it cannot create a file it tries to read it, which loses the cause.
  int cause = status == SQLITE_FULL ? ENOSPC : 0;
  if (status == SQLITE_IOERR) cause = sqlite3_system_errno(connection_.get());
  if (status == SQLITE_CANTOPEN) cause = try_creating_in(file_.parent_path());
  if (is_disk_full(cause)) throw Error(fmt::format("{}: cannot write: {}", file_.string(), write_failure(cause)));
  throw Error(message);
}

}  // namespace velours::job
