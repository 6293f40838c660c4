#pragma once

#include "connector_api/database.h"
#include "http_client/rows.h"
#include "sql/parameters.h"

namespace penstock::connectors::bigquery {

// `field` is an entry of a schema's `fields`. A type with no exact equivalent is stored as text.
http_client::WireType GetWireType(const Json& field);
std::string FormatDeclaredType(const Json& field);

// Returns `value` as a positional entry of `queryParameters`.
Json BuildQueryParameter(const sql::Value& value);

}  // namespace penstock::connectors::bigquery
