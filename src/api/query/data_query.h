#pragma once

#include "api/operation.h"
#include "api/query/types.h"

namespace penstock::api {

struct DataQueryRequest {
  std::string connection_name;
  std::string query_file;
  std::optional<int64_t> max_rows;  // -1 selects all rows.
  Json params;
};
API_SCHEMA(DataQueryRequest, FIELD(connection_name, .required = true),
           FIELD(query_file, .help = "Path from the workspace root.", .required = true),
           FIELD(max_rows, .help = "Up to 1 MiB of rows. Default: what fits 8 KB.", .min = -1),
           FIELD(params, .help = "Values for {{ name }} placeholders.", .tool_type = "object"));

// The fields of `DataQueryResponse` that precede its rows.
struct DataQueryHeader {
  ResultIdentity result;
  size_t column_count = 0;
  std::vector<ResultColumn> columns;
  double execution_time = 0;  // In seconds.
  Json source_fields;         // Connector-specific members, such as `bytes_processed`.
  std::string expires;
  std::vector<std::string> warnings;
};
API_SCHEMA(DataQueryHeader, FIELD(result, .flatten = true), FIELD(column_count), FIELD(columns),
           FIELD(execution_time), FIELD(source_fields, .flatten = true),
           FIELD(expires, .omit_empty = true), FIELD(warnings));

struct DataQueryResponse {
  DataQueryHeader header;
  size_t returned_rows = 0;
  bool truncated = false;
  Json rows;  // An array of records.
  std::vector<std::string> next_actions;
};
API_SCHEMA(DataQueryResponse, FIELD(header, .flatten = true), FIELD(returned_rows),
           FIELD(truncated), FIELD(rows), FIELD(next_actions, .omit_empty = true));

inline constexpr Operation<DataQueryRequest, DataQueryResponse> kDataQuery{{
    .name = "data_query",
    .restores_state_links = false,  // Opening the query file restores them.
    .tool = {.name = "data_query",
             .description =
                 "Run a saved query file and return its rows as an array, for dashboards and "
                 "apps. Every row is also stored in the DuckDB relation that the result names.",
             .effect = ToolEffect::kAdditive,
             .is_long_running = true,
             .sort_order = 4},
}};

}  // namespace penstock::api
