#pragma once

#include "sql/dialect.h"

namespace penstock::connectors::salesforce {

extern const sql::Dialect kDialect;

}  // namespace penstock::connectors::salesforce
