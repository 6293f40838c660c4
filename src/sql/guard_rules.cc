#include "sql/guard_rules.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "sql/lexer.h"

namespace penstock::sql {
namespace {

constexpr WordList kExplainOptions = " analyze analyse verbose extended partitions ";

bool IsDeniedFunction(std::string_view lowercase_name, const GuardRules& rules) {
  const WordList names = rules.denied_functions;
  if (IsListed(names, lowercase_name)) return true;
  for (size_t star = names.find('*'); star != names.npos; star = names.find('*', star + 1)) {
    const size_t begin = names.rfind(' ', star) + 1;
    if (lowercase_name.starts_with(names.substr(begin, star - begin))) {
      return !IsListed(rules.allowed_functions, lowercase_name);
    }
  }
  return false;
}

}  // namespace

std::string StatementTokens::GetName(size_t index) const {
  return ToLower(Unquote((*this)[index], dialect_));
}

bool StatementTokens::MatchesSequence(size_t index,
                                      std::initializer_list<std::string_view> sequence) const {
  return std::ranges::all_of(sequence,
                             [&](std::string_view word) { return (*this)[index++].Is(word); });
}

bool StatementTokens::IsCall(size_t index) const {
  const GuardRules& rules = dialect_.guard;
  const TokenKind kind = (*this)[index].kind;
  const bool is_name = kind == TokenKind::kWord || kind == TokenKind::kQuotedName ||
                       (kind == TokenKind::kString && dialect_.grammar.accepts_strings_as_names);
  return is_name &&
         ((*this)[index + 1].Is("(") || (rules.has_attribute_calls && (*this)[index - 1].Is(".")) ||
          (rules.is_implicit_call != nullptr && rules.is_implicit_call(*this, index)));
}

size_t StatementTokens::SkipOpenParentheses(size_t index) const {
  while ((*this)[index].Is("(")) ++index;
  return index;
}

bool StatementTokens::IsQueryStart(size_t index) const {
  return IsOneOf((*this)[SkipOpenParentheses(index)], dialect_.guard.query_keywords);
}

size_t StatementTokens::SkipExplain() const {
  if (!IsOneOf((*this)[0], dialect_.guard.explain_keywords)) return 0;
  size_t index = 1;
  while (!IsQueryStart(index)) {
    const Token& token = (*this)[index];
    if (token.Is("(")) {
      while (index < tokens_.size() && !tokens_[index].Is(")")) ++index;
      ++index;
    } else if (MatchesSequence(index, {"format", "="}) ||
               MatchesSequence(index, {"for", "schema"}) ||
               MatchesSequence(index, {"for", "database"})) {
      index += 3;
    } else if (token.Is("using") || MatchesSequence(index, {"query", "plan"})) {
      index += 2;
    } else if (IsOneOf(token, kExplainOptions)) {
      ++index;
    } else {
      break;
    }
  }
  return index;
}

std::unexpected<Error> MakeReadOnlyError(std::string_view reason) {
  return MakeError(code::kReadOnlyViolation, Format("This connection is read-only: {}.", reason),
                   {"Send one statement that only reads, such as a SELECT.",
                    "To change or keep data, query it and then work on the relation in DUCKDB."});
}

Result<> CheckFunctionName(std::string_view lowercase_name, const GuardRules& rules) {
  if (!IsDeniedFunction(lowercase_name, rules)) return {};
  return MakeReadOnlyError(
      Format("the function {} has side effects", EscapeControlCharacters(lowercase_name)));
}

std::string FormatToken(const Token& token) {
  return EscapeControlCharacters(ToUpper(TruncateUtf8(token.text, 64)));
}

}  // namespace penstock::sql
