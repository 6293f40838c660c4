#pragma once

#include <sqlite3.h>
#include <sys/stat.h>

#include <list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "sql/parameters.h"

namespace penstock::connectors::sqlite {

using PreparedStatement = Handle<sqlite3_stmt, sqlite3_finalize>;

std::unexpected<Error> MakeRowTooLargeError(size_t max_row_bytes);

// A SQLite file that is open read-only and runs only queries.
class Database {
 public:
  static Result<std::unique_ptr<Database>> Open(const fs::path& path);

  // Prepares the user's statement. `values` must outlive it.
  Result<PreparedStatement> Prepare(std::string_view text, std::span<const sql::Value> values = {});
  // Returns true if a row is available, and false after the last row.
  Result<bool> Step(sqlite3_stmt* statement) {
    const int status = sqlite3_step(statement);
    if (status == SQLITE_ROW && used_missing_collation_ == nullptr) [[likely]] {
      return true;
    }
    return HandleLastStep(status);
  }
  // Fails if the rows read so far may be inconsistent. `Step` calls it after the last row.
  Result<> CheckSnapshot() const;
  // Runs an internal statement and returns every row as text, with NULL as "". `arguments` are
  // bound to ?1, ?2 and so on.
  Result<std::vector<std::vector<std::string>>> QueryRows(
      std::string_view text, const std::vector<std::string>& arguments = {});

  std::string file_name() const { return path_.filename(); }
  bool HasWal() const;
  // Returns false if the file must be reopened.
  bool IsCurrent() const { return !is_immutable_ && IsUnchanged(); }

 private:
  // A placeholder for a collation that only the database's own application defines.
  struct MissingCollation {
    Database* database;
    std::string name;
  };

  explicit Database(fs::path path) : path_(std::move(path)) {}
  Result<> Connect();
  bool IsUnchanged() const;
  Result<PreparedStatement> Compile(std::string_view text, bool allows_quoted_strings);
  Result<> BindValues(sqlite3_stmt* statement, std::span<const sql::Value> values);
  Result<bool> HandleLastStep(int status);
  std::unexpected<Error> GetLastError(std::string_view text = "");
  static void AddMissingCollation(void* self, sqlite3* handle, int encoding, const char* name);
  static int CompareByMissingCollation(void* collation, int first_size, const void* first,
                                       int second_size, const void* second);

  fs::path path_;
  struct stat status_{};                            // The file status at open.
  std::list<MissingCollation> missing_collations_;  // Must outlive `handle_`, which points to them.
  Handle<sqlite3, sqlite3_close_v2> handle_;
  const MissingCollation* used_missing_collation_ =
      nullptr;  // Set if the current statement used one.
  std::string denied_action_;
  bool is_immutable_ = false;
};

}  // namespace penstock::connectors::sqlite
