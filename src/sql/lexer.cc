#include "sql/lexer.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "sql/string_syntax.h"

namespace penstock::sql {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

bool IsWordStart(char c) { return IsLetter(c) || c == '_' || (c & 0x80) != 0; }
bool IsTagChar(char c) { return IsWordStart(c) || IsDigit(c); }
bool IsWordChar(char c) { return IsTagChar(c) || c == '$'; }
bool IsAsciiWordChar(char c) { return (c & 0x80) == 0 && IsWordChar(c); }

class Lexer {
 public:
  Lexer(std::string_view text, const Grammar& grammar) : text_(text), grammar_(grammar) {}

  Result<std::vector<Token>> Tokenize() {
    if (const size_t nul = text_.find('\0'); nul != kNotFound) {
      return MakeError(code::kInvalidInput,
                       Format("The query has a NUL byte on line {}.", GetLineNumber(nul)),
                       {"Save the query file as UTF-8, not UTF-16."});
    }
    if (text_.starts_with("\xEF\xBB\xBF")) offset_ = 3;
    while (offset_ < text_.size()) TRY(ScanToken());
    return std::move(tokens_);
  }

 private:
  char GetChar(size_t offset) const { return offset < text_.size() ? text_[offset] : '\0'; }
  bool HasTextAt(size_t offset, std::string_view expected) const {
    return text_.substr(offset).starts_with(expected);
  }
  size_t SkipWhile(size_t offset, bool (*predicate)(char)) const {
    while (predicate(GetChar(offset))) ++offset;
    return offset;
  }
  size_t GetLineNumber(size_t offset) const {
    return std::ranges::count(text_.substr(0, offset), '\n') + 1;
  }

  std::unexpected<Error> MakeUnterminatedError(std::string_view description) const {
    return MakeError(code::kQueryFailed,
                     Format("The {} that begins on line {} is never closed.", description,
                            GetLineNumber(offset_)),
                     {Format("Close the {} and run the query again.", description)});
  }

  Result<> EmitToken(TokenKind kind, size_t end) {
    if (end == kNotFound)
      return MakeUnterminatedError(kind == TokenKind::kString ? "string" : "quoted name");
    tokens_.push_back({kind, text_.substr(offset_, end - offset_)});
    offset_ = end;
    if (kind == TokenKind::kString) JoinEscapeClause();
    return {};
  }

  // Merges U&"d!0061t" UESCAPE '!' into one token, so that the guard sees a function's name
  // directly before its "(".
  void JoinEscapeClause() {
    const size_t count = tokens_.size();
    if (count < 3 || !tokens_[count - 2].Is("uescape")) return;
    Token& first = tokens_[count - 3];
    if (GetPrefix(first) != "u&") return;
    first.text = {first.text.begin(), tokens_.back().text.end()};
    tokens_.resize(count - 2);
  }

  Result<> ScanToken() {
    const char c = text_[offset_];
    if (IsSpace(c) || (grammar_.has_ascii_words && (c & 0x80) != 0)) {
      ++offset_;
      return {};
    }
    if (IsLineCommentStart()) {
      offset_ = text_.find_first_of(grammar_.carriage_return_ends_comment ? "\n\r" : "\n", offset_);
      return {};
    }
    if (HasTextAt(offset_, "/*")) return ScanBlockComment();
    if (IsQuote(c)) return ScanQuoted(offset_, "");
    if (IsDigit(c) || (c == '.' && IsDigit(GetChar(offset_ + 1)))) {
      return EmitToken(TokenKind::kNumber, FindNumberEnd());
    }
    if (IsWordStart(c)) return ScanWordOrPrefixedString();
    if (const size_t length = GetPlaceholderLength(text_.substr(offset_))) {
      return EmitToken(TokenKind::kPlaceholder, offset_ + length);
    }
    if (const std::string_view tag = FindDollarTag(); !tag.empty()) {
      const size_t close = text_.find(tag, offset_ + tag.size());
      return EmitToken(TokenKind::kString, close == kNotFound ? kNotFound : close + tag.size());
    }
    if (const size_t end = FindParameterEnd(); end != kNotFound)
      return EmitToken(TokenKind::kParameter, end);
    return EmitToken(TokenKind::kSymbol, offset_ + 1);
  }

  bool IsLineCommentStart() const {
    if (HasTextAt(offset_, "--")) {
      const auto next = static_cast<unsigned char>(GetChar(offset_ + 2));
      return !grammar_.requires_space_after_dashes || next <= ' ' || next == 0x7F;
    }
    return (grammar_.has_hash_comments && GetChar(offset_) == '#') ||
           (grammar_.has_slash_comments && HasTextAt(offset_, "//"));
  }

  Result<> ScanBlockComment() {
    size_t end = offset_ + 2;
    for (size_t depth = 1; depth > 0;) {
      if (end >= text_.size()) return MakeUnterminatedError("comment");
      if (HasTextAt(end, "*/")) {
        --depth;
        end += 2;
      } else if (grammar_.has_nested_comments && HasTextAt(end, "/*")) {
        ++depth;
        end += 2;
      } else {
        ++end;
      }
    }
    const auto is_prefix = [&](std::string_view prefix) { return HasTextAt(offset_, prefix); };
    if (std::ranges::any_of(grammar_.code_comment_prefixes, is_prefix)) {
      return EmitToken(TokenKind::kCodeComment, end);
    }
    offset_ = end;
    return {};
  }

  bool IsQuote(char c) const {
    return grammar_.string_quotes.contains(c) || grammar_.name_quotes.contains(c);
  }

  Result<> ScanWordOrPrefixedString() {
    const size_t end = SkipWhile(offset_, grammar_.has_ascii_words ? IsAsciiWordChar : IsWordChar);
    const size_t quote = end + (GetChar(end) == '&' ? 1 : 0);
    if (quote - offset_ <= 2 && IsQuote(GetChar(quote))) {
      const std::string prefix = ToLower(text_.substr(offset_, quote - offset_));
      const bool allows_prefix = GetChar(quote) == '\'' ||
                                 (GetChar(quote) == '"' && prefix == "u&") ||
                                 (GetChar(quote) == '"' && grammar_.has_prefixed_double_quotes);
      if (allows_prefix && IsListed(grammar_.string_prefixes, prefix))
        return ScanQuoted(quote, prefix);
    }
    return EmitToken(TokenKind::kWord, end);
  }

  Result<> ScanQuoted(size_t open, std::string_view prefix) {
    const char quote = text_[open];
    const bool is_string = grammar_.string_quotes.contains(quote);
    const TokenKind kind = is_string ? TokenKind::kString : TokenKind::kQuotedName;
    const bool has_backslash_escapes = HasBackslashEscapes(kind, prefix, grammar_);
    const bool is_triple_quoted =
        is_string && grammar_.has_triple_quotes && HasTextAt(open, std::string(3, quote));
    const std::string close(is_triple_quoted ? 3 : 1, quote == '[' ? ']' : quote);
    for (size_t offset = open + close.size(); offset < text_.size();) {
      const bool is_doubled_quote = grammar_.has_doubled_quotes && quote != '[' &&
                                    text_[offset] == quote && GetChar(offset + 1) == quote;
      if (is_doubled_quote || (has_backslash_escapes && text_[offset] == '\\')) {
        offset += 2;
      } else if (text_[offset] != close.front() || !HasTextAt(offset, close)) {
        ++offset;
      } else {
        offset += close.size();
        const bool may_continue = is_string && grammar_.has_continued_strings;
        const size_t gap = may_continue ? GetContinuationLength(text_.substr(offset)) : 0;
        if (gap == 0) return EmitToken(kind, offset);
        offset += gap;
      }
    }
    return EmitToken(kind, kNotFound);
  }

  // A letter after a number begins a new word, because some servers read `1into` as `1 into`.
  size_t FindNumberEnd() const {
    if (HasTextAt(offset_, "0x") && IsHexDigit(GetChar(offset_ + 2)))
      return SkipWhile(offset_ + 2, IsHexDigit);
    size_t end = SkipWhile(offset_, IsDigit);
    if (GetChar(end) == '.') end = SkipWhile(end + 1, IsDigit);
    if (GetChar(end) == 'e' || GetChar(end) == 'E') {
      const size_t digits = end + (GetChar(end + 1) == '+' || GetChar(end + 1) == '-' ? 2 : 1);
      if (IsDigit(GetChar(digits))) end = SkipWhile(digits, IsDigit);
    }
    return end;
  }

  std::string_view FindDollarTag() const {
    if (!grammar_.has_dollar_quotes || GetChar(offset_) != '$') return {};
    const bool has_tag = grammar_.has_dollar_tags && IsWordStart(GetChar(offset_ + 1));
    const size_t end = has_tag ? SkipWhile(offset_ + 1, IsTagChar) : offset_ + 1;
    return GetChar(end) == '$' ? text_.substr(offset_, end + 1 - offset_) : std::string_view();
  }

  size_t FindParameterEnd() const {
    if (!grammar_.parameter_markers.contains(GetChar(offset_))) return kNotFound;
    if (GetChar(offset_) == '?') return SkipWhile(offset_ + 1, IsDigit);
    const ParameterSyntax syntax = grammar_.parameter_syntax;
    const bool is_numbered =
        syntax == ParameterSyntax::kNumbered ||
        (syntax == ParameterSyntax::kNumberedOrNamed && IsDigit(GetChar(offset_ + 1)));
    size_t end = SkipWhile(offset_ + 1, is_numbered ? IsDigit : IsWordChar);
    if (end == offset_ + 1) return kNotFound;
    if (syntax != ParameterSyntax::kTclVariable) return end;
    // The parentheses of a Tcl variable may contain an unmatched quote: $a::b(').
    while (HasTextAt(end, "::")) end = SkipWhile(end + 2, IsWordChar);
    if (GetChar(end) != '(') return end;
    end = SkipWhile(end, [](char c) { return c != '\0' && c != ')' && !IsSpace(c); });
    return GetChar(end) == ')' ? end + 1 : end;
  }

  std::string_view text_;
  const Grammar& grammar_;
  size_t offset_ = 0;
  std::vector<Token> tokens_;
};

}  // namespace

Result<std::vector<Token>> Lex(std::string_view text, const Dialect& dialect) {
  return Lexer(text, dialect.grammar).Tokenize();
}

size_t GetPlaceholderLength(std::string_view text) {
  if (!text.starts_with("{{")) return 0;
  size_t offset = text.find_first_not_of(" \t", 2);
  if (offset == kNotFound || !IsWordStart(text[offset])) return 0;
  while (offset < text.size() && IsTagChar(text[offset])) ++offset;
  offset = text.find_first_not_of(" \t", offset);
  return offset != kNotFound && text.substr(offset).starts_with("}}") ? offset + 2 : 0;
}

Result<std::vector<std::string_view>> SplitStatements(std::string_view text,
                                                      const Dialect& dialect) {
  std::vector<std::string_view> statements;
  bool is_in_statement = false;
  for (const Token& token : TRY(Lex(text, dialect))) {
    if (token.Is(";")) {
      is_in_statement = false;
    } else if (std::exchange(is_in_statement, true)) {
      statements.back() = {statements.back().begin(), token.text.end()};
    } else {
      statements.push_back(token.text);
    }
  }
  return statements;
}

}  // namespace penstock::sql
