#pragma once

#include "http_client/rows.h"

namespace penstock::connectors::snowflake {

// Adds the rows of one Arrow IPC `stream` to `writer`, up to its row limit. `row_type` is the
// result's `rowtype`, whose columns `writer` already has. An empty `stream` has no rows.
Result<> AddArrowRows(std::string_view stream, const Json& row_type,
                      http_client::RowWriter& writer);

}  // namespace penstock::connectors::snowflake
