#pragma once

#include "api/operation.h"
#include "api/query/types.h"

namespace penstock::api {

struct QueryRequest {
  std::string name;
  // Exactly one of these two is required.
  std::optional<std::string> file;
  std::optional<std::string> op_json;
  std::optional<std::string> params_json;  // Takes precedence over `params`.
  Json params;
  // The value of the parameter `input_data`. `input_file` takes precedence, then `input_hex`.
  std::optional<std::string> input_data;
  std::optional<std::string> input_hex;
  std::optional<std::string> input_file;
  ResultOptions options;
};
API_SCHEMA(
    QueryRequest,
    FIELD(name, .option = "NAME", .help = "The connection, or DUCKDB.", .required = true),
    FIELD(file, .option = "--file F",
          .help = "A .sql, .json, .yaml or .yml file, relative to the workspace root."),
    FIELD(op_json, .option = "--op-json J",
          .help = "The contents of a .json query file, instead of --file. SQL is rejected."),
    FIELD(params_json, .option = "--params-json J",
          .help = "An object for {{ name }} placeholders, or an array for $1, ?1 or ?."),
    FIELD(params),
    FIELD(input_data, .option = "--input-data D",
          .help = "The parameter input_data: text, @path for a file's bytes, or - for stdin."),
    FIELD(input_hex), FIELD(input_file), FIELD(options, .flatten = true));

inline constexpr Operation<QueryRequest, QueryResponse> kQuery{{
    .name = "query",
    .command =
        {.summary = "Run a query file, store every row as a relation, and preview it.",
         .description = "The relation is named <connection>_<file stem>, and a re-run replaces "
                        "it. Join relations\nand files with `connection query DUCKDB`. "
                        "connections/NAME/SYNTAX.md has the dialect.",
         .examples = {"connection query shop --file connections/shop/queries/orders.sql --json",
                      "connection query shop --file connections/shop/queries/by_region.sql "
                      R"(--params-json '{"region": "EU"}')",
                      "connection query DUCKDB --file connections/DUCKDB/queries/report.sql "
                      "--include-results --json",
                      R"(connection query cache --op-json '{"command": ["GET", "key"]}')"}},
}};

}  // namespace penstock::api
