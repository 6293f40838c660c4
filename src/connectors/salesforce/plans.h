#pragma once

#include "connectors/salesforce/org.h"
#include "connectors/salesforce/soql.h"

namespace penstock::connectors::salesforce {

// Writes one row for each query plan that the org considers for `soql`, without running the query.
// Returns the warnings.
Result<std::vector<std::string>> ReadPlans(Org& org, const Soql& soql, BatchSink& sink,
                                           std::optional<uint64_t> row_limit,
                                           const Context& context);

}  // namespace penstock::connectors::salesforce
