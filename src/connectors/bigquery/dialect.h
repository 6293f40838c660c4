#pragma once

#include "sql/dialect.h"

namespace penstock::connectors::bigquery {

extern const sql::Dialect kDialect;

}  // namespace penstock::connectors::bigquery
