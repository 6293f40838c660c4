#pragma once

#include <optional>
#include <string>

#include "connector_api/database.h"
#include "connectors/mysql/client.h"
#include "connectors/mysql/time_zone.h"
#include "sql/parameters.h"

namespace penstock::connectors::mysql {

// The server's version and settings, loaded once for each session, and the SQL that depends on
// them.
struct ServerProfile {
  // `collation` and `time_zone` are the connection's settings, or empty.
  static Result<ServerProfile> Load(Client& client, const std::string& collation,
                                    const std::string& time_zone);

  // Returns the SET statement that makes a new session read-only and applies its character set,
  // time zone, timeout and `row_limit`. With autocommit off, the next statement opens a read-only
  // transaction. The SET fails with ER_UNKNOWN_TIME_ZONE if the server's default zone no longer
  // equals `global_time_zone`.
  std::string BuildSetupStatement(const Context& context, std::optional<uint64_t> row_limit) const;

  // Binds and guards the request's statement, preserving its meaning under the server's `sql_mode`.
  Result<sql::Statement> PrepareStatement(const QueryRequest& request) const;

  std::string product;  // "MariaDB 10.11.6"
  std::string connection_id;
  std::string server_identity;  // Distinguishes servers behind one address.

  bool is_mariadb = false;
  unsigned long version = 0;  // For example, 101106 for 10.11.6.
  std::string collation;
  std::string sql_mode;  // Excludes the modes that change tokenization.
  // Also excludes the modes under which MySQL copies a date or a TIMESTAMP into a cursor through
  // its local time, which shifts ambiguous local times and zeroes invalid dates.
  std::string cursor_sql_mode;
  bool had_ansi_quotes = false;
  bool had_no_backslash_escapes = false;
  bool pads_char = false;  // sql_mode has PAD_CHAR_TO_FULL_LENGTH.
  bool has_query_cache = false;
  TimeZone time_zone;
  std::string global_time_zone;  // The server's default when this session logged in.
};

}  // namespace penstock::connectors::mysql
