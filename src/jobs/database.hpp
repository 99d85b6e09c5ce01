#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "velours/capture.hpp"
#include "velours/error.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace velours::job {

/// The file is no SQLite database, or a broken one.
class DamagedDatabase : public Error {
 public:
  using Error::Error;
};

/// Bytes to bind that are not text.
struct Blob {
  std::string_view bytes;
};

/// A SQLite connection whose failures are Errors that name the file.
class Database {
 public:
  class Query {
   public:
    /// Moves to the next row; false after the last.
    bool next();
    [[nodiscard]] std::int64_t integer(int column) const;
    [[nodiscard]] double real(int column) const;
    [[nodiscard]] std::optional<Time> time(int column) const;
    /// Text or bytes; empty for NULL.
    [[nodiscard]] std::string text(int column) const;

   private:
    friend Database;
    Query(const Database& database, std::string_view sql);
    void bind(int index, std::string_view text);
    void bind(int index, Blob blob);
    void bind(int index, double number);
    void bind(int index, std::optional<Time> time);
    void bind_integer(int index, std::int64_t number);
    void bind(int index, std::integral auto number) { bind_integer(index, static_cast<std::int64_t>(number)); }

    const Database& database_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  };

  /// Creates the file if need be. The caller makes sure that it has no other writer.
  static Database to_write(std::filesystem::path file);
  /// Needs no right to write, and never harms the file, even across a network. Throws Error if that cannot be had.
  static Database to_read(std::filesystem::path file, bool has_writer);

  /// Chooses how changes are kept from a crash, by the kind of disk.
  void choose_journal();

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }

  [[nodiscard]] Query query(std::string_view sql, const auto&... arguments) const {
    Query prepared(*this, sql);
    [[maybe_unused]] int index = 0;
    (prepared.bind(++index, arguments), ...);
    return prepared;
  }

  void run(std::string_view sql, const auto&... arguments) { query(sql, arguments...).next(); }

  /// The first column of the first row.
  [[nodiscard]] std::int64_t integer(std::string_view sql, const auto&... arguments) const {
    Query rows = query(sql, arguments...);
    return rows.next() ? rows.integer(0) : 0;
  }

  [[nodiscard]] std::string text(std::string_view sql, const auto&... arguments) const {
    Query rows = query(sql, arguments...);
    return rows.next() ? rows.text(0) : "";
  }

  /// Several statements without arguments.
  void script(const std::string& sql);

  /// All of `work` or none of it, seen from one moment. Within another transaction, it is part of that.
  void transaction(const std::function<void()>& work);

 private:
  Database(std::filesystem::path file, int flags, std::string_view uri_parameters = {});
  void check(int status) const;

  std::filesystem::path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace velours::job
