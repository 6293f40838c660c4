#pragma once

#include "api/schema.h"

namespace penstock::api {

inline constexpr int64_t kMaxQueryTimeoutSeconds = int64_t{7} * 24 * 3600;

// The options of an operation that stores its result as a relation.
struct ResultOptions {
  std::optional<int64_t> sample_rows;
  bool include_results = false;
  std::string relation_name;
  Json max_age;  // A number of seconds, or a string with a unit.
  std::optional<Duration> timeout;
  std::string refreshed_relation;  // Set by `refresh`: the relation that this run replaces.
};
API_SCHEMA(
    ResultOptions,
    FIELD(sample_rows, .option = "--sample-rows N",
          .help = "Rows to preview: 0 for none, -1 for all, within 1 MiB. Default: 10, in 4 KiB.",
          .min = -1),
    FIELD(include_results, .option = "--include-results",
          .help = "Add `data`: all rows, within 1 MiB."),
    FIELD(relation_name, .name = "as", .option = "--as NAME", .help = "The relation's name."),
    FIELD(
        max_age, .option = "--max-age AGE",
        .help = "Reuse this query's result if it is younger than AGE, such as 90s, 15m, 1h or 7d."),
    FIELD(timeout, .option = "--timeout S", .help = "The timeout in seconds. Default: 600.",
          .max = kMaxQueryTimeoutSeconds),
    FIELD(refreshed_relation));

struct ResultColumn {
  std::string name;
  std::string type;
};
API_SCHEMA(ResultColumn, FIELD(name), FIELD(type));

// Reports that a byte limit excluded rows.
struct RowTruncation {
  size_t returned_rows = 0;
  int64_t row_count = 0;
};
API_SCHEMA(RowTruncation, FIELD(returned_rows), FIELD(row_count));

// Identifies a stored result.
struct ResultIdentity {
  std::string connection;
  std::string run_id;
  std::optional<std::string> query_file;
  std::string relation_name;
  int64_t row_count = 0;
};
API_SCHEMA(ResultIdentity, FIELD(connection), FIELD(run_id), FIELD(query_file, .nullable = true),
           FIELD(relation_name), FIELD(row_count));

struct QueryResponse {
  ResultIdentity result;
  int64_t rows = 0;  // Equal to `row_count`.
  size_t column_count = 0;
  std::vector<ResultColumn> columns;
  double execution_time = 0;  // In seconds.
  bool is_reused = false;
  std::optional<double> age_seconds;  // Set if `is_reused`.
  std::string preview;                // A serialized array of records.
  std::optional<RowTruncation> preview_truncated;
  std::optional<std::string> data;  // A serialized array of records.
  std::optional<RowTruncation> data_truncated;
  Json source_fields;  // Connector-specific members, such as `bytes_processed`.
  std::string expires;
  std::vector<std::string> warnings;
  std::vector<std::string> next_actions;
};
API_SCHEMA(QueryResponse, FIELD(result, .flatten = true), FIELD(rows), FIELD(column_count),
           FIELD(columns), FIELD(execution_time),
           FIELD(is_reused, .name = "reused", .omit_empty = true), FIELD(age_seconds),
           FIELD(preview), FIELD(preview_truncated), FIELD(data), FIELD(data_truncated),
           FIELD(source_fields, .flatten = true), FIELD(expires, .omit_empty = true),
           FIELD(warnings), FIELD(next_actions));

}  // namespace penstock::api
