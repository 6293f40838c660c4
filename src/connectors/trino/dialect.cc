#include "connectors/trino/dialect.h"

#include "base/format.h"
#include "sql/guard_rules.h"

namespace penstock::connectors::trino {
namespace {

using enum sql::ErrorPattern::Kind;

constexpr sql::ErrorPattern kErrorPatterns[] = {{kColumn, "Column '", "' cannot be resolved"},
                                                {kTable, "Table '", "' does not exist"}};

Result<> CheckToken(const sql::StatementTokens& statement, size_t index) {
  if (statement[index].Is(".") && statement[index + 2].Is("(") &&
      statement.GetName(index - 1) == "system" &&
      sql::IsListed(" query procedure execute ", statement.GetName(index + 1))) {
    return sql::MakeReadOnlyError(
        Format("system.{} passes unchecked SQL to another server", statement.GetName(index + 1)));
  }
  return {};
}

}  // namespace

constexpr sql::Dialect kDialect = {
    .name = "Trino",
    .grammar = {.string_prefixes = " u& x ", .has_ascii_words = true},
    .literals = {.nul_text_template = "from_utf8(X'{}')", .array_template = "(ARRAY[{}])"},
    .guard = {.query_keywords = " select with values table ",
              .report_keywords = " show describe desc ",
              .denied_functions = " raw_query native_query ",
              .check_token = CheckToken},
    .error_patterns = kErrorPatterns,
};

}  // namespace penstock::connectors::trino
