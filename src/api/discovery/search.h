#pragma once

#include "api/operation.h"

namespace penstock::api {

struct SearchRequest {
  std::string text;
  std::string connection;  // Empty searches all connections.
  std::string kind;        // Empty searches all kinds.
  std::optional<size_t> limit;
  bool refresh = false;
};
API_SCHEMA(SearchRequest,
           FIELD(text, .option = "TEXT", .help = "The keywords, quoted if several.",
                 .required = true),
           FIELD(connection, .option = "--connection NAME", .help = "Only this connection."),
           FIELD(kind, .option = "--kind K", .help = "Only table, column, rule or query."),
           FIELD(limit, .option = "--limit N",
                 .help = "The maximum number of results, up to 500. Default: 10, within 2 KB.",
                 .min = 1, .max = 500),
           FIELD(refresh, .option = "--refresh", .help = "Reload the schemas before searching."));

struct SearchHit {
  std::string connection;  // Empty for the workspace's own rules.
  std::string kind;
  std::string name;
  std::optional<std::string> type;
  std::optional<std::string> text;
};
API_SCHEMA(SearchHit, FIELD(connection, .omit_empty = true),
           FIELD(kind, .choices = "table|column|rule|query"), FIELD(name), FIELD(type),
           FIELD(text));

struct SearchResponse {
  size_t count = 0;
  std::vector<SearchHit> results;
  bool truncated = false;
  std::vector<std::string> warnings;
  std::vector<std::string> next_actions;
};
API_SCHEMA(SearchResponse, FIELD(count), FIELD(results), FIELD(truncated), FIELD(warnings),
           FIELD(next_actions, .omit_empty = true));

inline constexpr Operation<SearchRequest, SearchResponse> kSearch{{
    .name = "search",
    .command =
        {.summary = "Find tables, columns, rules and saved queries by keyword.",
         .description = "Names and comments are searched, and customerId matches customer_id. A "
                        "schema is searched only if its connection has the `schema` grant.",
         .examples = {"connection search revenue",
                      "connection search 'customer email' --connection shop --kind column --json"}},
}};

}  // namespace penstock::api
