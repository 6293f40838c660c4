#pragma once

#include "connector_api/database.h"
#include "sql/parameters.h"

namespace penstock {

// Returns the request's statement with its parameters bound, without the read-only check. The
// statement is `request.text`, or is in `request.operation` under `dialect.statement_key`.
// `request.params` override the operation's `params`.
Result<sql::Statement> BindStatement(const QueryRequest& request, const sql::Dialect& dialect);

// Calls `BindStatement` and applies the first layer of the read-only guard. A SQL connector sends
// only the returned statement, and copies its `warnings` to the `QueryOutcome`.
Result<sql::Statement> BindAndGuardStatement(const QueryRequest& request,
                                             const sql::Dialect& dialect);

}  // namespace penstock
