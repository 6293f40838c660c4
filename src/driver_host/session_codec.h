#pragma once

#include "connector_api/database.h"

// JSON encoding of the arguments and results of `DatabaseSession` methods. The result decoders
// validate the type of every member, and fail with `driver_failed`.
namespace penstock::driver_host {

// `with_spare_session` is not encoded.
Json EncodeQueryRequest(const QueryRequest& request);
QueryRequest DecodeQueryRequest(const Json& document);

Json EncodeTableFilter(const TableFilter& filter);
TableFilter DecodeTableFilter(const Json& document);

Json EncodeTables(const std::vector<TableInfo>& tables);
Result<std::vector<TableInfo>> DecodeTables(const Json& document);

Json EncodeTestResult(const ConnectionTestResult& test_result);
Result<ConnectionTestResult> DecodeTestResult(const Json& document);

Result<std::vector<std::string>> DecodeStrings(const Json& document);

}  // namespace penstock::driver_host
