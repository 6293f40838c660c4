#pragma once

#include "sql/dialect.h"

namespace penstock::sql {

// The dialect of the workspace's own database, which is not a connector.
extern const Dialect kDuckdbDialect;

}  // namespace penstock::sql
