#pragma once

#include "connector_api/database.h"
#include "connectors/mysql/client.h"

namespace penstock::connectors::mysql {

// Omits the system schemas, except `default_database`.
Result<std::vector<std::string>> ReadDatabaseNames(Client& client,
                                                   const std::string& default_database);

// `filter.database` must not be empty. `TableInfo::schema` is set to the database name.
Result<std::vector<TableInfo>> ReadTables(Client& client, const TableFilter& filter);

// Returns the account's privileges other than read privileges.
Result<std::vector<std::string>> ListWritePrivileges(Client& client);

}  // namespace penstock::connectors::mysql
