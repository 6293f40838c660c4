#include "connectors/mysql/server_profile.h"

#include "base/format.h"
#include "base/text.h"
#include "connector_api/statement.h"
#include "connectors/mysql/dialect.h"
#include "sql/guard.h"

namespace penstock::connectors::mysql {
namespace {

// The server-side timeout covers a broker crash. The client's deadline expires first, because under
// MySQL's timeout some statements, such as SLEEP, end early and report success.
constexpr auto kServerTimeoutMargin = std::chrono::milliseconds(500);

// Returns `text` with each "name" rewritten as `name`.
Result<std::string> ConvertAnsiQuotes(std::string_view text) {
  std::string out;
  const char* copied_end = text.begin();
  for (const sql::Token& token : TRY(sql::Lex(text, kDialect))) {
    if (token.kind != sql::TokenKind::kString || !token.text.starts_with('"')) continue;
    out.append(copied_end, token.text.begin());
    out += sql::QuoteName(sql::Unquote(token, kDialect), kDialect);
    copied_end = token.text.end();
  }
  return out.append(copied_end, text.end());
}

}  // namespace

Result<ServerProfile> ServerProfile::Load(Client& client, const std::string& collation,
                                          const std::string& time_zone) {
  const unsigned long version = mysql_get_server_version(client.handle());
  const bool supports_query_cache = version < 80000 || mariadb_connection(client.handle());
  const auto rows = TRY(client.ExecuteQuery(Format(
      "SELECT VERSION(), CONNECTION_ID(), CONCAT(@@hostname, ':', @@port, ':', @@server_id), "
      "@@collation_database, @@sql_mode, @@time_zone, @@system_time_zone, @@global.time_zone, {} "
      "LIMIT 1",
      supports_query_cache ? "@@query_cache_type <> 'OFF' AND @@query_cache_size > 0" : "0")));
  if (rows.size() != 1 || rows[0].size() != 9 || !ParseNumber<uint64_t>(rows[0][1])) {
    return MakeError(code::kQueryFailed,
                     "The server returned an unexpected result for its version and settings.");
  }
  const TextRow& row = rows[0];
  ServerProfile profile{.connection_id = row[1],
                        .server_identity = row[2],
                        .is_mariadb = row[0].contains("MariaDB"),
                        .version = version,
                        .collation = collation,
                        .has_query_cache = row[8] == "1",
                        .global_time_zone = row[7]};
  const std::string& zone_name = time_zone.empty() ? row[5] : time_zone;
  const bool is_utc = zone_name == "SYSTEM" && row[6] == "UTC";
  profile.time_zone = TRY(TimeZone::Load(client, is_utc ? kUtcZone : zone_name));
  profile.product =
      Format("{} {}", profile.is_mariadb ? "MariaDB" : "MySQL", row[0].substr(0, row[0].find('-')));
  // Use the database's collation for literals, because the client's default may conflict with it.
  if (collation.empty() && row[3].starts_with("utf8mb4_")) profile.collation = row[3];
  if (!IsAlphanumeric(profile.collation, "_")) {
    return MakeError(code::kInvalidSettings,
                     Format("collation must be a name such as utf8mb4_unicode_ci, but is \"{}\".",
                            EscapeControlCharacters(TruncateUtf8(profile.collation, 64))));
  }

  // The guard and parameter quoting are correct only if the server tokenizes text as `sql::Lex`
  // does.
  static const std::vector<std::string> kLexicalModes = {
      "ANSI_QUOTES", "NO_BACKSLASH_ESCAPES", "ANSI", "DB2", "MAXDB", "MSSQL", "ORACLE",
      "POSTGRESQL"};
  std::vector<std::string> modes = SplitString(row[4], ',');
  profile.had_ansi_quotes = ContainsString(modes, "ANSI_QUOTES");
  profile.had_no_backslash_escapes = ContainsString(modes, "NO_BACKSLASH_ESCAPES");
  profile.pads_char = ContainsString(modes, "PAD_CHAR_TO_FULL_LENGTH");
  std::erase_if(modes, [](const std::string& mode) {
    return ContainsString(kLexicalModes, mode) || !IsAlphanumeric(mode, "_");
  });
  profile.sql_mode = JoinStrings(modes, ",");
  static const std::vector<std::string> kDateModes = {"NO_ZERO_DATE", "NO_ZERO_IN_DATE",
                                                      "ALLOW_INVALID_DATES", "TRADITIONAL"};
  std::erase_if(modes, [&](const std::string& mode) {
    return !profile.is_mariadb && ContainsString(kDateModes, mode);
  });
  profile.cursor_sql_mode = JoinStrings(modes, ",");
  return profile;
}

std::string ServerProfile::BuildSetupStatement(const Context& context,
                                               std::optional<uint64_t> row_limit) const {
  const int64_t timeout_millis = (context.GetRemainingTime() + kServerTimeoutMargin).count();
  // MySQL types an IF over a signed and an unsigned integer as DECIMAL, which SET rejects.
  const std::string timeout = is_mariadb
                                  ? Format("{}.{:03}", timeout_millis / 1000, timeout_millis % 1000)
                                  : Format("CAST({} AS UNSIGNED)", timeout_millis);
  const bool uses_tx_read_only = version < (is_mariadb ? 110100 : 50720);
  // A shorter server-side timeout is preserved. By default MySQL truncates GROUP_CONCAT at 1 KiB.
  return Format(
      "SET NAMES utf8mb4{0}{1}, SESSION {2} = 1, autocommit = 0, "
      "time_zone = IF(HEX(@@global.time_zone) = '{7}', '{8}', 'changed'), "
      "sql_mode = '{3}', sql_select_limit = {4}, {5} = IF(@@{5} > 0 AND @@{5} < {6}, @@{5}, {6}), "
      "group_concat_max_len = GREATEST(@@group_concat_max_len, CAST(1048576 AS UNSIGNED))",
      collation.empty() ? "" : " COLLATE ", collation,
      uses_tx_read_only ? "tx_read_only" : "transaction_read_only", sql_mode,
      row_limit.value_or(UINT64_MAX), is_mariadb ? "max_statement_time" : "max_execution_time",
      timeout, ToUpper(EncodeHex(global_time_zone)), time_zone.name);
}

Result<sql::Statement> ServerProfile::PrepareStatement(const QueryRequest& request) const {
  sql::Statement statement = TRY(BindStatement(request, kDialect));
  if (had_ansi_quotes) statement.text = TRY(ConvertAnsiQuotes(statement.text));
  TRY(sql::CheckReadOnly(statement.text, kDialect));
  if (had_no_backslash_escapes &&
      (request.text + GetString(request.operation, "sql")).contains('\\')) {
    statement.warnings.emplace_back(
        "A backslash in a string is an escape here, although the server's sql_mode has "
        "NO_BACKSLASH_ESCAPES. Write two backslashes for a literal backslash.");
  }
  return statement;
}

}  // namespace penstock::connectors::mysql
