// Input: the value of {{ v }}, a ~, then a statement. Each input runs in every dialect.

#include "base/text.h"
#include "columnar/convert.h"
#include "connectors/registry.h"
#include "sql/parameters.h"
#include "support.h"

namespace penstock::fuzz {
namespace {

// Returns the bound statement's tokens with string contents removed, or nullopt if binding fails.
std::optional<std::string> GetTokenStructure(std::string_view text, const std::string& value,
                                             const sql::Dialect& dialect) {
  const Json params = {{"v", value},
                       {"list", Json::array({value, -1, nullptr})},
                       {"none", Json::array()},
                       {"n", -1}};
  const auto bound_statement = sql::BindParameters(text, params, dialect);
  if (!bound_statement) return std::nullopt;
  const auto tokens = sql::Lex(bound_statement->text, dialect);
  RequireProperty(tokens.has_value(), "a bound statement still lexes", bound_statement->text);
  std::string structure;
  for (const sql::Token& token : *tokens) {
    structure.append(token.kind == sql::TokenKind::kString ? "'...'" : token.text) += ' ';
  }
  return structure;
}

// Returns true for values that are deliberately not bound as plain string literals: integers after
// LIMIT, unquoted dates, and text that contains NUL.
bool IsSpecialLiteral(std::string_view value, const sql::Dialect& dialect) {
  const bool may_be_date = value.find_first_not_of("0123456789T:.+-Z") == value.npos;
  return ParseNumber<uint64_t>(value) || (dialect.literals.has_unquoted_dates && may_be_date) ||
         value.contains('\0');
}

void CheckProperties(std::string_view text, const std::string& value, const sql::Dialect& dialect) {
  if (!IsUtf8(value) || !IsUtf8(text) || !sql::Lex(text, dialect)) return;
  const auto structure = GetTokenStructure(text, value, dialect);
  if (!structure || IsSpecialLiteral(value, dialect)) return;
  // A wildcard in a LIKE pattern adds an ESCAPE clause.
  const bool has_wildcard = value.find_first_of("%_") != value.npos;
  const auto baseline_structure = GetTokenStructure(text, has_wildcard ? "x%" : "x", dialect);
  RequireProperty(!baseline_structure || structure == baseline_structure,
                  "a value never changes the statement's structure",
                  *structure + "\n" + baseline_structure.value_or(""));
}

}  // namespace

void RunFuzzTarget(FuzzInput input) {
  static const auto kDialects = ListSqlDialects();
  const std::string value(input.ConsumeUntil('~'));
  for (const sql::Dialect* dialect : kDialects) CheckProperties(input.remaining(), value, *dialect);
}

}  // namespace penstock::fuzz
