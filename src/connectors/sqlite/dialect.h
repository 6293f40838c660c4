#pragma once

#include "sql/dialect.h"

namespace penstock::connectors::sqlite {

extern const sql::Dialect kDialect;

// Returns true if the pragma only reads, when it is used with or without an argument.
bool IsReadOnlyPragma(std::string_view lowercase_name, bool has_argument);

}  // namespace penstock::connectors::sqlite
