#include "sql/explain.h"

#include <algorithm>

namespace penstock::sql {
namespace {

// Returns a view of the keyword within `text`, or an empty view if there is none.
std::string_view FindExplainKeyword(std::string_view text, const Dialect& dialect) {
  const auto tokens = Lex(text, dialect);
  if (!tokens || !IsOneOf(GetTokenOrEmpty(*tokens, 0), dialect.guard.explain_keywords)) return {};
  return tokens->front().text;
}

}  // namespace

bool IsExplain(std::string_view text, const Dialect& dialect) {
  return !FindExplainKeyword(text, dialect).empty();
}

bool RemoveExplain(std::string& text, const Dialect& dialect) {
  const std::string_view keyword = FindExplainKeyword(text, dialect);
  if (keyword.empty()) return false;
  std::fill_n(text.begin() + (keyword.begin() - text.data()), keyword.size(), ' ');
  return true;
}

}  // namespace penstock::sql
