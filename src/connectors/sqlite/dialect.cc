#include "connectors/sqlite/dialect.h"

#include "base/format.h"
#include "sql/guard_rules.h"

namespace penstock::connectors::sqlite {
namespace {

using enum sql::ErrorPattern::Kind;

// These pragmas only read, with or without an argument.
constexpr sql::WordList kLookupPragmas =
    " table_info table_xinfo table_list index_list index_info index_xinfo foreign_key_list"
    " foreign_key_check integrity_check quick_check ";
// These pragmas only read if they have no argument.
constexpr sql::WordList kValuePragmas =
    " application_id auto_vacuum collation_list compile_options data_version database_list encoding"
    " foreign_keys freelist_count function_list journal_mode module_list page_count page_size"
    " pragma_list query_only schema_version user_version ";

constexpr sql::ErrorPattern kErrorPatterns[] = {{kColumn, "no such column: ", ""},
                                                {kTable, "no such table: ", ""}};

// Allows a read-only `PRAGMA [schema.]name`.
Result<bool> CheckStart(const sql::StatementTokens& statement) {
  if (!statement[0].Is("pragma")) return false;
  const size_t name_index = statement[2].Is(".") ? 3 : 1;
  const bool has_argument = statement.tokens().size() > name_index + 1;
  if (IsReadOnlyPragma(statement.GetName(name_index), has_argument)) return true;
  return sql::MakeReadOnlyError(Format("PRAGMA {} can change the database or the session",
                                       sql::FormatToken(statement[name_index])));
}

// A table-valued pragma function can be called without parentheses.
bool IsImplicitCall(const sql::StatementTokens& statement, size_t index) {
  return statement.GetName(index).starts_with("pragma_");
}

}  // namespace

constexpr sql::Dialect kDialect = {
    .name = "SQLite",
    .grammar = {.name_quotes = "\"`[",
                .string_prefixes = " x ",
                .parameter_markers = "?$:@#",
                .parameter_syntax = sql::ParameterSyntax::kTclVariable,
                .carriage_return_ends_comment = false,
                .accepts_strings_as_names = true},
    .literals = {.nul_text_template = "CAST(X'{}' AS TEXT)",
                 .empty_list = {.in = "IN ()"},
                 .has_typed_literals = false,
                 .rejects_list_comparison = true},
    .guard = {.denied_functions =
                  " load_extension readfile writefile edit fsdir fts3_tokenizer pragma_optimize ",
              .check_start = CheckStart,
              .is_implicit_call = IsImplicitCall},
    .error_patterns = kErrorPatterns,
};

bool IsReadOnlyPragma(std::string_view lowercase_name, bool has_argument) {
  return sql::IsListed(kLookupPragmas, lowercase_name) ||
         (!has_argument && sql::IsListed(kValuePragmas, lowercase_name));
}

}  // namespace penstock::connectors::sqlite
