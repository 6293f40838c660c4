#pragma once

#include "sql/dialect.h"

namespace penstock::connectors::snowflake {

extern const sql::Dialect kDialect;

}  // namespace penstock::connectors::snowflake
