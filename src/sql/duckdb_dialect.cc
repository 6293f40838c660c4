#include "sql/duckdb_dialect.h"

namespace penstock::sql {

constexpr Dialect kDuckdbDialect = {
    .name = "DuckDB",
    .grammar = {.string_prefixes = " e b x n ",
                .parameter_markers = "?$",
                .has_continued_strings = true,
                .has_dollar_quotes = true,
                .has_dollar_tags = true,
                .has_nested_comments = true,
                .escapes = {.numeric_escapes_are_bytes = true}},
    .literals = {.bytes_template = "from_hex('{}')",
                 .nul_text_template = "decode(from_hex('{}'))",
                 .array_template = "([{}])",
                 .empty_list = {.in = "IN (NULL) IS TRUE", .not_in = "IN (NULL) IS NOT FALSE"}},
    .guard = {.query_keywords = " select with values table from pivot unpivot ",
              .report_keywords = " show describe desc summarize ",
              .denied_functions =
                  " nextval checkpoint force_checkpoint enable_logging disable_logging"
                  " truncate_duckdb_logs write_log enable_profiling disable_profiling query"
                  " json_execute_serialized_sql "},
};

}  // namespace penstock::sql
