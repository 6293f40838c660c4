// Input: any text. Each input runs in every dialect.

#include "columnar/convert.h"
#include "connectors/registry.h"
#include "sql/lexer.h"
#include "support.h"

namespace penstock::fuzz {
namespace {

void RequireOneToken(const std::string& quoted_text, std::string_view expected_text,
                     const sql::Dialect& dialect) {
  const auto tokens = sql::Lex(quoted_text, dialect);
  RequireProperty(tokens && tokens->size() == 1, "quoted text is one token", quoted_text);
  RequireProperty(sql::Unquote(tokens->front(), dialect) == expected_text, "Unquote undoes quoting",
                  quoted_text);
}

void CheckProperties(std::string_view text, const sql::Dialect& dialect) {
  if (IsUtf8(text) && !text.contains('\0')) {
    RequireOneToken(sql::QuoteString(text, dialect), text, dialect);
    if (!text.empty() && !dialect.grammar.name_quotes.empty()) {
      RequireOneToken(sql::QuoteName(text, dialect), text, dialect);
    }
  }

  const auto tokens = sql::Lex(text, dialect);
  RequireProperty(sql::SplitStatements(text, dialect).has_value() == tokens.has_value(),
                  "text that lexes can be split");
  if (!tokens) return;
  const char* previous_end = text.begin();
  for (const sql::Token& token : *tokens) {
    RequireProperty(
        !token.text.empty() && token.text.begin() >= previous_end && token.text.end() <= text.end(),
        "tokens are ordered and lie within the text");
    previous_end = token.text.end();
    if (token.kind <= sql::TokenKind::kString) sql::Unquote(token, dialect);
  }
}

}  // namespace

void RunFuzzTarget(FuzzInput input) {
  static const auto kDialects = ListSqlDialects();
  for (const sql::Dialect* dialect : kDialects) CheckProperties(input.remaining(), *dialect);
}

}  // namespace penstock::fuzz
