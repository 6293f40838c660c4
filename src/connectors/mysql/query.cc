#include "connectors/mysql/query.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/format.h"
#include "base/text.h"
#include "connectors/mysql/dialect.h"
#include "connectors/mysql/rows.h"
#include "sql/explain.h"

namespace penstock::connectors::mysql {
namespace {

using PreparedStatement = Handle<MYSQL_STMT, mysql_stmt_close>;

// The time to wait for the end-of-result packet after `row_limit` rows have been read.
constexpr auto kEndOfResultTimeout = std::chrono::milliseconds(100);
constexpr uint64_t kCursorPageRows = 100'000;

class ParameterBindings {
 public:
  explicit ParameterBindings(const std::vector<sql::Value>& values)
      : numbers_(values.size()), binds_(values.size()) {
    for (size_t i = 0; i < values.size(); ++i) BindValue(values[i], numbers_[i], binds_[i]);
  }

  MYSQL_BIND* binds() { return binds_.data(); }

 private:
  static void BindValue(const sql::Value& value, uint64_t& number, MYSQL_BIND& bind) {
    using enum sql::Value::Kind;
    const auto signed_value =
        value.kind == kBoolean ? value.text == "true" : ParseNumber(value.text);
    const auto unsigned_value = ParseNumber<uint64_t>(value.text);
    if ((value.kind == kBoolean || value.kind == kInteger) && (signed_value || unsigned_value)) {
      number = signed_value ? static_cast<uint64_t>(*signed_value) : *unsigned_value;
      bind.buffer = &number;
      bind.buffer_type = MYSQL_TYPE_LONGLONG;
      bind.is_unsigned = !signed_value;
      return;
    }
    bind.buffer = const_cast<char*>(value.text.data());
    bind.buffer_length = value.text.size();
    bind.buffer_type = value.kind == kNull    ? MYSQL_TYPE_NULL
                       : value.kind == kText  ? MYSQL_TYPE_STRING
                       : value.kind == kBytes ? MYSQL_TYPE_BLOB
                                              : MYSQL_TYPE_NEWDECIMAL;
  }

  std::vector<uint64_t> numbers_;
  std::vector<MYSQL_BIND> binds_;
};

// Returns true for SHOW and EXPLAIN, whose columns the server reports only at execution.
bool HasDeferredMetadata(const std::string& text) {
  const auto tokens = sql::Lex(text, kDialect);
  return (tokens && !tokens->empty() && tokens->front().Is("show")) ||
         sql::IsExplain(text, kDialect);
}

std::unexpected<Error> MakeNoResultSetError() {
  return MakeError(code::kReadOnlyViolation,
                   "This connection is read-only, and the statement returns no rows.",
                   {"Send one statement that only reads, such as a SELECT."});
}

std::span<const MYSQL_FIELD> GetFields(MYSQL_STMT* prepared) {
  return {mariadb_stmt_fetch_fields(prepared), mysql_stmt_field_count(prepared)};
}

// If the session's zone has offset transitions, a TIMESTAMP sent in that zone can be ambiguous.
// Such a result is opened as a cursor, which stores instants, and is then fetched in UTC.
Result<> RequestCursorIfAmbiguous(Client& client, ServerProfile& profile, MYSQL_STMT* prepared) {
  if (profile.time_zone.fixed_offset ||
      !std::ranges::contains(GetFields(prepared), MYSQL_TYPE_TIMESTAMP, &MYSQL_FIELD::type)) {
    return {};
  }
  if (!profile.is_mariadb) TRY(profile.time_zone.LoadRepeatedIntervals(client));
  if (profile.cursor_sql_mode != profile.sql_mode) {
    TRY(client.ExecuteQuery(Format("SET sql_mode = '{}'", profile.cursor_sql_mode)));
  }
  const unsigned long cursor_type = CURSOR_TYPE_READ_ONLY;
  mysql_stmt_attr_set(prepared, STMT_ATTR_CURSOR_TYPE, &cursor_type);
  return {};
}

// Returns the indexes of the TIMESTAMP columns that are not base table columns. MySQL, unlike
// MariaDB, computes an expression such as MAX(at) as a local time, also inside a view or a UNION.
Result<std::vector<size_t>> FindComputedTimestamps(Client& client,
                                                   std::span<const MYSQL_FIELD> fields) {
  std::vector<size_t> indexes;
  std::map<std::string, bool> is_base_table_by_query;
  for (size_t index = 0; index < fields.size(); ++index) {
    const MYSQL_FIELD& field = fields[index];
    if (field.type != MYSQL_TYPE_TIMESTAMP) continue;
    const auto [entry, is_new] = is_base_table_by_query.try_emplace(
        Format("SELECT 1 FROM information_schema.TABLES WHERE TABLE_TYPE = 'BASE TABLE' AND "
               "TABLE_SCHEMA = {} AND TABLE_NAME = {}",
               client.QuoteString(field.db), client.QuoteString(field.org_table)));
    if (is_new && field.org_table_length > 0)
      entry->second = !TRY(client.ExecuteQuery(entry->first)).empty();
    if (!entry->second) indexes.push_back(index);
  }
  return indexes;
}

Result<PreparedStatement> ExecuteStatement(Client& client, ServerProfile& profile,
                                           const sql::Statement& statement) {
  PreparedStatement prepared(mysql_stmt_init(client.handle()));
  if (!prepared) return client.GetLastError();
  if (mysql_stmt_prepare(prepared.get(), statement.text.data(), statement.text.size()) != 0) {
    return client.GetLastError(prepared.get());
  }
  if (mysql_stmt_field_count(prepared.get()) == 0 && !HasDeferredMetadata(statement.text)) {
    return MakeNoResultSetError();
  }
  if (const size_t expected_count = mysql_stmt_param_count(prepared.get());
      expected_count != statement.values.size()) {
    return MakeError(code::kInvalidInput,
                     Format("The query has {} parameters (?), but the value count is {}.",
                            expected_count, statement.values.size()),
                     {"Pass an array with one value for each ?."});
  }
  TRY(RequestCursorIfAmbiguous(client, profile, prepared.get()));
  ParameterBindings parameters(statement.values);
  if ((!statement.values.empty() && mysql_stmt_bind_param(prepared.get(), parameters.binds())) ||
      mysql_stmt_execute(prepared.get()) != 0) {
    return client.GetLastError(prepared.get());
  }
  if (mysql_stmt_field_count(prepared.get()) == 0) return MakeNoResultSetError();
  return prepared;
}

bool HasOpenCursor(Client& client) {
  unsigned server_status = 0;
  mariadb_get_infov(client.handle(), MARIADB_CONNECTION_SERVER_STATUS, &server_status);
  return (server_status & SERVER_STATUS_CURSOR_EXISTS) != 0;
}

// Reads rows as raw packets, which needs private fields of `MYSQL` and `MYSQL_STMT`. The public
// `mysql_stmt_fetch` does not check a value's length against the size of its packet, so a malformed
// row would make it read out of bounds. Its STMT_ATTR_CB_RESULT callback does not get that size.
class RowStream {
 public:
  RowStream(Client& client, PreparedStatement prepared)
      : client_(client), prepared_(std::move(prepared)) {}
  RowStream(const RowStream&) = delete;

  // Marks the result as consumed. Otherwise the library would read the remaining rows, or wait for
  // rows that `Next` has already read.
  ~RowStream() {
    if (!has_ended_) client_.AbortConnection();
    prepared_->state = MYSQL_STMT_FETCH_DONE;
    client_.handle()->status = MYSQL_STATUS_READY;
  }

  std::span<const MYSQL_FIELD> GetResultFields() const { return GetFields(prepared_.get()); }

  // Makes `Next` read up to `row_limit` rows of the statement's cursor, with TIMESTAMP values in
  // UTC.
  Result<> FetchCursorInUtc(uint64_t row_limit) {
    TRY(client_.ExecuteQuery(Format("SET time_zone = '{}'", kUtcZone)));
    unrequested_rows_ = row_limit;
    return RequestPage();
  }

  // Returns the next row's packet, which is valid until the next call, or an empty view at the end.
  Result<std::string_view> Next(bool is_page_start = false) {
    const unsigned long size = mysql_net_read_packet(client_.handle());
    if (size == packet_error) [[unlikely]] {
      has_ended_ = true;
      return client_.GetLastError();
    }
    const unsigned char* bytes = client_.handle()->net.read_pos;
    if (size >= 3 && bytes[0] == 0xfe) [[unlikely]] {
      // The marker is followed by two bytes each for the count of warnings and the status.
      if (unrequested_rows_ > 0 && size >= 5 && (bytes[3] & SERVER_STATUS_LAST_ROW_SENT) == 0) {
        if (is_page_start)
          return MakeError(code::kQueryFailed,
                           "The server's cursor sent an empty page before its last row.");
        TRY(RequestPage());
        return Next(/*is_page_start=*/true);
      }
      has_ended_ = true;
      has_warnings_ = (bytes[1] | bytes[2]) != 0;
      return {};
    }
    return std::string_view(reinterpret_cast<const char*>(bytes), size);
  }

  bool has_warnings() const { return has_warnings_; }

 private:
  Result<> RequestPage() {
    const uint64_t page_rows = std::min(unrequested_rows_, kCursorPageRows);
    unrequested_rows_ -= page_rows;
    const std::array request = {static_cast<uint32_t>(prepared_->stmt_id),
                                static_cast<uint32_t>(page_rows)};
    MYSQL* handle = client_.handle();
    if (handle->methods->db_command(handle, COM_STMT_FETCH,
                                    reinterpret_cast<const char*>(request.data()), sizeof request,
                                    /*skip_check=*/1, prepared_.get()) != 0) {
      return client_.GetLastError();
    }
    return {};
  }

  Client& client_;
  PreparedStatement prepared_;
  uint64_t unrequested_rows_ = 0;  // The cursor rows that `RequestPage` may still request.
  bool has_ended_ = false;
  bool has_warnings_ = false;
};

// Returns the decoder's warnings.
Result<std::vector<std::string>> StreamRows(Client& client, RowStream& rows,
                                            const DecodeOptions& options, uint64_t row_limit,
                                            BatchSink& sink, const Context& context) {
  RowDecoder decoder(rows.GetResultFields(), options);
  Batch& batch = decoder.batch();
  const auto write_batch = [&]() -> Result<> {
    TRY(context.CheckActive());
    return sink.Write(batch);
  };
  size_t batch_bytes = 0;
  uint64_t row_count = 0;
  for (; row_count < row_limit; ++row_count) {
    const std::string_view packet = TRY(rows.Next());
    if (packet.empty()) break;
    if (batch_bytes >= Batch::kTargetBytes || batch.row_count() == Batch::kTargetRows) {
      TRY(write_batch());
      batch_bytes = 0;
    }
    TRY(decoder.AppendRow(packet));
    // A NULL occupies one bit on the wire, but a full slot in a column.
    batch_bytes += packet.size() + batch.fields.size() * sizeof(uint64_t);
  }
  if (row_count == row_limit) {
    // sql_select_limit has ended the result here, unless the query has a LIMIT of its own.
    client.SetContext(context.WithTimeout(kEndOfResultTimeout));
    std::ignore = rows.Next();
    client.SetContext(context);
  }
  TRY(write_batch());
  return decoder.GetWarnings();
}

// MySQL reports a truncated or unparsable value only as a warning, so warnings are forwarded.
Result<> AppendServerWarnings(Client& client, std::vector<std::string>& warnings) {
  for (const TextRow& row : TRY(client.ExecuteQuery("SHOW WARNINGS LIMIT 5"))) {
    const std::string warning = Format("Server warning: {}", TruncateUtf8(row.back(), 500));
    if (row.front() != "Note" && !ContainsString(warnings, warning)) warnings.push_back(warning);
  }
  return {};
}

}  // namespace

Result<std::vector<std::string>> RunStatement(Client& client, ServerProfile& profile,
                                              const sql::Statement& statement,
                                              std::optional<uint64_t> row_limit, BatchSink& sink,
                                              const Context& context) {
  std::vector<std::string> warnings;
  std::optional<RowStream> rows(std::in_place, client,
                                TRY(ExecuteStatement(client, profile, statement)));
  DecodeOptions options{.utc_offset = profile.time_zone.fixed_offset,
                        .trim_char_padding = profile.pads_char,
                        .time_zone = &profile.time_zone};
  const uint64_t max_rows = row_limit.value_or(UINT64_MAX);
  if (HasOpenCursor(client)) {
    // The next statement clears the warnings.
    if (mysql_warning_count(client.handle()) > 0) TRY(AppendServerWarnings(client, warnings));
    if (!profile.is_mariadb) {
      options.computed_timestamp_indexes =
          TRY(FindComputedTimestamps(client, rows->GetResultFields()));
    }
    TRY(rows->FetchCursorInUtc(max_rows));
    options.utc_offset = 0;
  }
  std::ranges::move(TRY(StreamRows(client, *rows, options, max_rows, sink, context)),
                    std::back_inserter(warnings));
  const bool has_warnings = rows->has_warnings();
  rows.reset();
  if (client.is_aborted()) return warnings;
  if (has_warnings) TRY(AppendServerWarnings(client, warnings));
  return warnings;
}

}  // namespace penstock::connectors::mysql
