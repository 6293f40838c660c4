#pragma once

#include "connectors/snowflake/server_session.h"

namespace penstock::connectors::snowflake {

Result<std::vector<std::string>> ReadDatabaseNames(ServerSession& session, const Context& context);

// Implements `DatabaseSession::ListTables`. Uses `default_database` if `filter.database` is empty.
Result<std::vector<TableInfo>> ReadDatabaseTables(ServerSession& session, const TableFilter& filter,
                                                  const std::string& default_database,
                                                  const Context& context);

}  // namespace penstock::connectors::snowflake
