#pragma once

#include "connectors/salesforce/org.h"
#include "connectors/salesforce/soql.h"

namespace penstock::connectors::salesforce {

// Runs `soql` and reads all pages of the result and of its subqueries. Parent fields become columns
// such as "Account.Name", and a subquery becomes a list of structs. Returns the warnings.
Result<std::vector<std::string>> ReadRecords(Org& org, const Soql& soql, BatchSink& sink,
                                             std::optional<uint64_t> row_limit,
                                             const Context& context);

}  // namespace penstock::connectors::salesforce
