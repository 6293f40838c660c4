#pragma once

#include <string>
#include <vector>

#include "connector_api/database.h"
#include "http_client/rows.h"
#include "sql/lexer.h"

// Helpers that describe a warehouse's tables from its information_schema.
namespace penstock::http_client {

bool MatchesTableFilter(const TableFilter& filter, std::string_view schema, std::string_view table);

// Returns `filter.database`, or `default_database` if that is empty. Fails unless the result is in
// `known_databases`.
Result<std::string> ResolveDatabase(const TableFilter& filter, const std::string& default_database,
                                    const std::vector<std::string>& known_databases);

// Returns a SQL condition on `table_schema` and `table_name` that the server can evaluate with an
// index. It may match more tables than `MatchesTableFilter`.
std::string BuildTableCondition(const TableFilter& filter, const sql::Dialect& dialect);

// `tables` has table_schema, table_name, table_type, and optionally row_count and comment.
// `columns` has the first two, column_name, data_type, is_nullable and comment, in ordinal order.
std::vector<TableInfo> BuildTableInfos(const TableFilter& filter, const TextRows& tables,
                                       const TextRows& columns);

}  // namespace penstock::http_client
