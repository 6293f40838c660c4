#pragma once

#include "connector_api/database.h"
#include "connectors/sqlite/database.h"

namespace penstock::connectors::sqlite {

// SQLite's name for the file's only database and schema.
inline constexpr std::string_view kMainDatabase = "main";

Result<std::vector<TableInfo>> ReadTables(Database& database, const TableFilter& filter);

}  // namespace penstock::connectors::sqlite
