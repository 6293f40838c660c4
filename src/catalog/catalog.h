#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/files.h"

struct sqlite3_stmt;

namespace penstock {

using SqlValue = std::variant<std::nullptr_t, int64_t, double, std::string_view>;
using SqlValues = std::initializer_list<SqlValue>;

// The current row of a query. A NULL value is read as an empty string or zero.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  bool IsNull(int column) const;
  std::string GetText(int column) const;
  int64_t GetInteger(int column) const;
  double GetDouble(int column) const;

 private:
  sqlite3_stmt* statement_;
};

inline std::string ReadFirstColumnText(const Row& row) { return row.GetText(0); }

// The broker's SQLite database. Thread-safe. The tables are defined in schema/<version>/, and each
// has a file of query functions in this directory.
class Catalog {
 public:
  // Creates or migrates the file at `path`. A file with a newer format is rejected unmodified.
  static Result<std::unique_ptr<Catalog>> Open(const fs::path& path);
  // Opens a database with another schema. `migrations` has one script for each schema version.
  static Result<std::unique_ptr<Catalog>> Open(const fs::path& path,
                                               std::span<const char* const> migrations);
  ~Catalog();

  // Opens a second connection to the same file, so that a long read does not block other threads.
  Result<std::unique_ptr<Catalog>> OpenReader() const;

  // Executes one statement, which has a `?` for each of `values`. Outside `RunTransaction`, the
  // change survives a broker crash immediately, and a power failure after the next sync. A UNIQUE
  // constraint violation fails with `already_exists`.
  Result<> Execute(std::string_view sql, SqlValues values = {});

  // Executes an INSERT like `Execute`, and returns the new rowid.
  Result<int64_t> InsertRow(std::string_view sql, SqlValues values);

  Result<> ForEachRow(std::string_view sql, SqlValues values,
                      const std::function<void(const Row&)>& visit);

  template <class RowReader, class T = std::invoke_result_t<RowReader, const Row&>>
  Result<std::vector<T>> QueryAll(std::string_view sql, SqlValues values, RowReader read_row) {
    std::vector<T> rows;
    TRY(ForEachRow(sql, values, [&](const Row& row) { rows.push_back(read_row(row)); }));
    return rows;
  }

  template <class RowReader, class T = std::invoke_result_t<RowReader, const Row&>>
  Result<std::optional<T>> QueryOne(std::string_view sql, SqlValues values, RowReader read_row) {
    std::optional<T> last_row;
    TRY(ForEachRow(sql, values, [&](const Row& row) { last_row = read_row(row); }));
    return last_row;
  }

  // Runs `operation`, and commits durably only if it succeeds. Other threads are blocked meanwhile,
  // so keep it short. Transactions can be nested.
  Result<> RunTransaction(const std::function<Result<>()>& operation);

  // Queues `operation`, a history write that must not delay a reply. Queued writes run shortly
  // after, in one transaction, and a failure is only logged. Call `FlushDeferredWrites` before
  // reading them.
  void DeferWrite(std::function<Result<>()> operation);
  void FlushDeferredWrites();

 private:
  struct State;
  Catalog();

  Result<> RunInSavepoint(const std::function<Result<>()>& operation);

  std::unique_ptr<State> state_;
};

}  // namespace penstock
