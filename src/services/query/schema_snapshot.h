#pragma once

#include <functional>

#include "api/discovery/describe.h"
#include "connector_api/database.h"
#include "dispatch/request_context.h"

namespace penstock {

// Lists the databases and tables of one connection.
struct SchemaSource {
  std::string connection;  // The connection name.
  std::function<Result<std::vector<std::string>>()> list_databases;
  std::function<Result<std::vector<TableInfo>>(const TableFilter&)> list_tables;
};

// Saves the part of the schema that `request` selects under connections/<name>/metadata/, and
// returns one page of it. Sets `call.audit.detail`.
Result<api::DescribeResponse> DescribeSchema(RequestContext& call,
                                             const api::DescribeRequest& request,
                                             const SchemaSource& source);

}  // namespace penstock
