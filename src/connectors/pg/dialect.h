#pragma once

#include "sql/dialect.h"

namespace penstock::connectors::pg {

// Sessions must have standard_conforming_strings on and use UTF-8.
extern const sql::Dialect kDialect;

}  // namespace penstock::connectors::pg
