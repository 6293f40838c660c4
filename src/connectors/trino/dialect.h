#pragma once

#include "sql/dialect.h"

namespace penstock::connectors::trino {

extern const sql::Dialect kDialect;

}  // namespace penstock::connectors::trino
