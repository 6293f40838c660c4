#pragma once

#include <string>
#include <vector>

#include "connectors/salesforce/org.h"
#include "connectors/salesforce/soql.h"
#include "http_client/rows.h"

namespace penstock::connectors::salesforce {

struct OutputColumn {
  std::string name;
  std::vector<std::string> keys;  // The JSON path of its value in a record.
  http_client::WireType wire_type;
  std::vector<OutputColumn> children;  // For a subquery, the columns of its records.
};

// Returns the columns of a query that the server has accepted, with types from the describe API.
Result<std::vector<OutputColumn>> ResolveOutputColumns(Org& org, const Select& select,
                                                       const std::string& object_name,
                                                       const Context& context);

}  // namespace penstock::connectors::salesforce
