#pragma once

#include "connector_api/database.h"
#include "connectors/pg/rows.h"

// Queries of the server's system catalog. Each function costs one round trip.
namespace penstock::connectors::pg {

Result<std::vector<TableInfo>> ReadTables(Connection& connection, const TableFilter& filter,
                                          const Context& context);

// Reports the server version and the current role, with a warning if the role is not read-only.
Result<ConnectionTestResult> CheckRole(Connection& connection, const Context& context);

bool HasAllTypes(const TypeCatalog& types, std::span<const ResultColumn> columns);

// Adds the types of `columns` to `types`, within the open transaction of `connection`.
Result<> LoadTypes(Connection& connection, Connection::TransactionMode mode,
                   std::span<const ResultColumn> columns, TypeCatalog& types,
                   const Context& context);

}  // namespace penstock::connectors::pg
