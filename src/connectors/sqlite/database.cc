#include "connectors/sqlite/database.h"

#include <algorithm>
#include <thread>

#include "base/format.h"
#include "base/text.h"
#include "columnar/number.h"
#include "connector_api/row_limit.h"
#include "connectors/sqlite/authorizer.h"
#include "connectors/sqlite/dialect.h"

namespace penstock::connectors::sqlite {
namespace {

constexpr int kMaxValueBytes = kMaxRowBytes;
constexpr std::chrono::milliseconds kLockRetryInterval(10);
constexpr std::chrono::seconds kLockTimeout(30);

std::unexpected<Error> MakeReadOnlyError(std::string_view description) {
  return MakeError(code::kReadOnlyViolation,
                   Format("The connection is read-only, and does not allow {}.", description),
                   {"Send one SELECT, WITH or VALUES statement. To keep data, query DUCKDB."});
}

int BindValue(sqlite3_stmt* statement, int index, const sql::Value& value) {
  const std::string& text = value.text;
  switch (value.kind) {
    case sql::Value::Kind::kNull:
      return sqlite3_bind_null(statement, index);
    case sql::Value::Kind::kBoolean:
      return sqlite3_bind_int(statement, index, text == "true");
    case sql::Value::Kind::kBytes:
      return sqlite3_bind_blob64(statement, index, text.data(), text.size(), SQLITE_STATIC);
    case sql::Value::Kind::kInteger:
      if (const auto integer = ParseNumber(text)) {
        return sqlite3_bind_int64(statement, index, *integer);
      }
      break;
    case sql::Value::Kind::kDecimal:
      if (const auto real = ParseExactDouble(text)) {
        return sqlite3_bind_double(statement, index, *real);
      }
      break;
    case sql::Value::Kind::kText:
      break;
  }
  // A number that SQLite would round is bound as text.
  return sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_STATIC,
                             SQLITE_UTF8);
}

// SQLite sorts all text after all numbers, and converts a parameter only when it is compared with a
// column.
Result<> CheckInexactNumbers(std::string_view text, std::span<const sql::Value> values) {
  for (const sql::Value& value : values) {
    const bool is_bound_as_text =
        (value.kind == sql::Value::Kind::kInteger && !ParseNumber(value.text)) ||
        (value.kind == sql::Value::Kind::kDecimal && !ParseExactDouble(value.text));
    if (!is_bound_as_text) continue;
    const auto is_ordering_operator = [](const sql::Token& token) {
      return token.Is("<") || token.Is(">") || token.Is("between");
    };
    if (std::ranges::none_of(TRY(sql::Lex(text, kDialect)), is_ordering_operator)) break;
    return MakeError(code::kInvalidInput,
                     Format("SQLite has no exact number for the parameter {}, so it cannot be used "
                            "in an ordering comparison.",
                            TruncateUtf8(value.text, 100)),
                     {"Round it to 15 digits, or pass it as a string to compare it with text."});
  }
  return {};
}

// Returns `text` with each "name" rewritten as `name`, which SQLite never parses as a string.
Result<std::string> RequoteNames(std::string_view text) {
  std::string requoted;
  const char* copied_end = text.begin();
  for (const sql::Token& token : TRY(sql::Lex(text, kDialect))) {
    if (!token.text.starts_with('"')) continue;
    requoted.append(copied_end, token.text.begin());
    requoted += QuoteByDoubling(sql::Unquote(token, kDialect), '`');
    copied_end = token.text.end();
  }
  return requoted.append(copied_end, text.end());
}

// Returns true if `message` names a function, module or tokenizer that this SQLite build lacks.
bool IsMissingExtensionError(std::string_view message) {
  return std::ranges::any_of(
      std::array{"no such function: ", "unknown function: ", "no such module: ",
                 "no such tokenizer: ", "unknown tokenizer: "},
      [&](const char* prefix) { return message.starts_with(prefix); });
}

int WaitForWriter(void* /*context*/, int attempts) {
  if (attempts * kLockRetryInterval >= kLockTimeout) return 0;
  std::this_thread::sleep_for(kLockRetryInterval);
  return 1;
}

std::string FormatPosition(std::string_view text, int offset) {
  if (offset < 0 || std::cmp_greater_equal(offset, text.size())) return "";
  const std::string_view original_bytes = text.substr(0, offset);
  return Format(" (line {}, column {})", std::ranges::count(original_bytes, '\n') + 1,
                original_bytes.size() - original_bytes.rfind('\n'));
}

}  // namespace

std::unexpected<Error> MakeRowTooLargeError(size_t max_row_bytes) {
  return MakeError(code::kLimitExceeded,
                   Format("A value or a row is larger than {}.", FormatByteSize(max_row_bytes)),
                   {"Select a part of it, with substr()."});
}

Result<std::unique_ptr<Database>> Database::Open(const fs::path& path) {
  std::unique_ptr<Database> database(new Database(path));
  lstat(path.c_str(), &database->status_);
  auto connect_result = database->Connect();
  // A WAL database cannot be locked if its -shm file cannot be created. Without a -wal file it has
  // no writer, so it is opened as immutable, and `CheckSnapshot` verifies that no write happened
  // since.
  const int status = sqlite3_extended_errcode(database->handle_.get());
  if (!connect_result && (status == SQLITE_READONLY_DIRECTORY || status == SQLITE_CANTOPEN) &&
      !database->HasWal()) {
    database->is_immutable_ = true;
    connect_result = database->Connect();
  }
  TRY(connect_result);
  return database;
}

Result<> Database::Connect() {
  const std::string uri =
      "file:" + PercentEncode(path_.native(), "/") + (is_immutable_ ? "?immutable=1" : "");
  const int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI;
  if (sqlite3_open_v2(uri.c_str(), std::out_ptr(handle_), flags, nullptr) != SQLITE_OK) {
    return GetLastError();
  }
  sqlite3* handle = handle_.get();
  sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  sqlite3_limit(handle, SQLITE_LIMIT_ATTACHED, 0);
  sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, kMaxValueBytes);
  sqlite3_busy_handler(handle, WaitForWriter, nullptr);
  sqlite3_collation_needed(handle, this, AddMissingCollation);
  // Memory mapping is disabled, because it would count against the address space limit.
  constexpr const char* kSetup =
      "PRAGMA query_only = 1; PRAGMA mmap_size = 0; PRAGMA cache_size = -8192;"
      "SELECT 1 FROM sqlite_schema LIMIT 1";
  if (sqlite3_exec(handle, kSetup, nullptr, nullptr, nullptr) != SQLITE_OK) return GetLastError();
  sqlite3_set_authorizer(handle, AuthorizeAction, &denied_action_);
  return {};
}

// Without the collation, SQLite cannot even scan a table or an index that names it. With the
// placeholder, a statement fails only when it compares two different strings by that collation.
void Database::AddMissingCollation(void* self, sqlite3* handle, int /*encoding*/,
                                   const char* name) {
  auto* database = static_cast<Database*>(self);
  MissingCollation& collation = database->missing_collations_.emplace_back(database, name);
  sqlite3_create_collation(handle, name, SQLITE_UTF8, &collation, CompareByMissingCollation);
}

int Database::CompareByMissingCollation(void* collation, int first_size, const void* first,
                                        int second_size, const void* second) {
  const int order =
      std::string_view(static_cast<const char*>(first), first_size)
          .compare({static_cast<const char*>(second), static_cast<size_t>(second_size)});
  if (order != 0) {
    const auto* missing = static_cast<const MissingCollation*>(collation);
    missing->database->used_missing_collation_ = missing;
    sqlite3_interrupt(missing->database->handle_.get());
  }
  return order;
}

// SQLite detects other SQLite writers, but not a file that was replaced or overwritten.
bool Database::IsUnchanged() const {
  const auto get_identity = [](const struct stat& status) {
    return std::tuple(status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                      status.st_ctim.tv_nsec);
  };
  struct stat current_status{};
  return lstat(path_.c_str(), &current_status) == 0 &&
         get_identity(current_status) == get_identity(status_);
}

bool Database::HasWal() const {
  struct stat status{};
  return lstat((path_.native() + "-wal").c_str(), &status) == 0;
}

// With `allows_quoted_strings`, SQLite reads a double-quoted word that names no column as a string.
Result<PreparedStatement> Database::Compile(std::string_view text, bool allows_quoted_strings) {
  denied_action_.clear();
  used_missing_collation_ = nullptr;
  sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_DQS_DML, int{allows_quoted_strings}, nullptr);
  PreparedStatement statement;
  const char* tail = nullptr;
  const int status = sqlite3_prepare_v2(handle_.get(), text.data(), static_cast<int>(text.size()),
                                        std::out_ptr(statement), &tail);
  if (status != SQLITE_OK) return GetLastError(text);
  if (!statement) return MakeError(code::kInvalidInput, "The query contains no statement.");
  if (!TRY(sql::SplitStatements({tail, text.end()}, kDialect)).empty()) {
    return MakeReadOnlyError("more than one statement");
  }
  // `sqlite3_stmt_readonly` classifies even the query form of PRAGMA journal_mode as a write.
  if (sqlite3_stmt_readonly(statement.get()) == 0 &&
      !TRY(sql::Lex(text, kDialect)).front().Is("pragma")) {
    return MakeReadOnlyError("a statement that writes");
  }
  if (sqlite3_column_count(statement.get()) == 0)
    return MakeReadOnlyError("a statement that returns no rows");

  return statement;
}

Result<> Database::BindValues(sqlite3_stmt* statement, std::span<const sql::Value> values) {
  const int expected_count = sqlite3_bind_parameter_count(statement);
  if (std::cmp_not_equal(expected_count, values.size())) {
    return MakeError(code::kInvalidInput,
                     Format("The query takes {} parameters, but the value count is {}.",
                            expected_count, values.size()),
                     {"Pass an array with one value for each of ?1, ?2 and so on."});
  }
  for (int i = 0; i < expected_count; ++i) {
    if (BindValue(statement, i + 1, values[i]) != SQLITE_OK) return GetLastError();
  }
  return {};
}

// Parsing a double-quoted word as a string would turn a typo into a wrong result, but legacy views
// depend on it. It is allowed only after every such word in `text` has resolved as an identifier.
Result<PreparedStatement> Database::Prepare(std::string_view text,
                                            std::span<const sql::Value> values) {
  auto statement = Compile(text, false);
  if (!statement && statement.error().message.contains("should this be a string literal")) {
    if (auto requoted = Compile(TRY(RequoteNames(text)), true); !requoted) {
      // Prefer the first error, which has SQLite's hint, unless it refers to a word in the view.
      const std::string& first = statement.error().message;
      const size_t start = first.find('"');
      const bool is_in_query_text =
          text.contains(first.substr(start, first.rfind('"') + 1 - start));
      return is_in_query_text ? std::move(statement) : std::move(requoted);
    }
    statement = Compile(text, true);
  }
  if (!statement) return statement;
  TRY(CheckInexactNumbers(text, values));
  TRY(BindValues(statement->get(), values));
  return statement;
}

Result<> Database::CheckSnapshot() const {
  if (!is_immutable_ || (!HasWal() && IsUnchanged())) return {};
  return MakeError(code::kQueryFailed, "Another program wrote to the database while it was read.",
                   {"Run the query again."});
}

Result<bool> Database::HandleLastStep(int status) {
  TRY(CheckSnapshot());
  if (status != SQLITE_DONE || used_missing_collation_ != nullptr) return GetLastError();
  return false;
}

Result<std::vector<std::vector<std::string>>> Database::QueryRows(
    std::string_view text, const std::vector<std::string>& arguments) {
  std::vector<sql::Value> values;
  for (const std::string& argument : arguments) {
    values.push_back({sql::Value::Kind::kText, argument});
  }
  const PreparedStatement statement = TRY(Compile(text, true));
  TRY(BindValues(statement.get(), values));
  std::vector<std::vector<std::string>> rows;
  while (TRY(Step(statement.get()))) {
    std::vector<std::string>& row = rows.emplace_back();
    for (int i = 0; i < sqlite3_column_count(statement.get()); ++i) {
      const auto* cell = reinterpret_cast<const char*>(sqlite3_column_text(statement.get(), i));
      row.emplace_back(cell == nullptr ? "" : cell);
    }
  }
  return rows;
}

std::unexpected<Error> Database::GetLastError(std::string_view text) {
  if (!denied_action_.empty()) return MakeReadOnlyError(std::exchange(denied_action_, ""));
  const std::string_view message = sqlite3_errmsg(handle_.get());
  const std::string file_name = path_.filename();
  if (used_missing_collation_ != nullptr) {
    return MakeError(
        code::kQueryFailed,
        Format("The query compares text by the collation {}, which is not built into SQLite.",
               used_missing_collation_->name),
        {"Put COLLATE BINARY or COLLATE NOCASE after the column that is compared, sorted or "
         "grouped. Or select the plain rows, and continue in DUCKDB."});
  }
  if (IsMissingExtensionError(message)) {
    return MakeError(
        code::kQueryFailed,
        Format("{}{}", message, FormatPosition(text, sqlite3_error_offset(handle_.get()))),
        {"Check the spelling. If a view, a generated column or a virtual table uses the "
         "name, only the database's own application has it: select the stored columns."});
  }
  switch (sqlite3_errcode(handle_.get())) {
    case SQLITE_FULL:
      return MakeError(code::kIoFailed, "The disk has no space for the query's temporary files.",
                       {"Free disk space, or start the broker with TMPDIR set to another disk."});
    case SQLITE_BUSY:
      return MakeError(
          code::kTimeout,
          Format("Another program held a lock on {} for {} seconds.", file_name,
                 kLockTimeout.count()),
          {"Try again when it has finished. In WAL mode, a writer never blocks readers."});
    case SQLITE_NOTADB:
      return MakeError(code::kInvalidSettings,
                       Format("{} is not a SQLite database, or is encrypted.", file_name),
                       {"Check the connection's path."});
    case SQLITE_CORRUPT:
      return MakeError(code::kQueryFailed, Format("{} is corrupt: {}.", file_name, message),
                       {"Restore it from a backup, or try the sqlite3 shell's .recover command."});
    case SQLITE_CANTOPEN:
      return MakeError(code::kIoFailed,
                       Format("Cannot open {}, or its -wal or -shm file.", file_name),
                       {"Each must be a regular file, not a link, that Penstock's user may read."});
    case SQLITE_READONLY:
      return MakeError(
          code::kIoFailed,
          Format("{} needs recovery, which a read-only connection cannot do.", file_name),
          {"Open it once with a program that may write to it, such as sqlite3."});
    case SQLITE_TOOBIG:
      return MakeRowTooLargeError(kMaxValueBytes);
    default:
      return MakeError(
          code::kQueryFailed,
          Format("{}{}", message, FormatPosition(text, sqlite3_error_offset(handle_.get()))),
          {"Fix the query. `connection describe` lists the tables and their columns."});
  }
}

}  // namespace penstock::connectors::sqlite
