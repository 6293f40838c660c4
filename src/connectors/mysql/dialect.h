#pragma once

#include "sql/dialect.h"

namespace penstock::connectors::mysql {

// Sessions must use UTF-8 and an `sql_mode` without ANSI_QUOTES, NO_BACKSLASH_ESCAPES, ORACLE or
// MSSQL.
extern const sql::Dialect kDialect;

}  // namespace penstock::connectors::mysql
