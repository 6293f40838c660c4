#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/json.h"

// A `Dialect` declares everything in which one source's SQL differs from another's. The defaults
// describe standard SQL. A connector defines its dialect in its own directory.
namespace penstock::sql {

class StatementTokens;

// Lowercase words with a space before and after each, such as " select with ".
using WordList = std::string_view;

// The meaning of a backslash escape, in the strings that have them.
struct EscapeRules {
  // `\<letters[i]>` is the character `characters[i]`. Any other escaped character is itself.
  std::string_view letters = "bnrtf";
  std::string_view characters = "\b\n\r\t\f";
  std::string_view retained_backslash_before;  // The backslash before one of these is not removed.
  bool has_numeric_escapes = true;             // \101, \x41, \u0041 and \U00000041
  bool numeric_escapes_are_bytes = false;      // \xE9 and \351 are bytes instead of code points.
  std::string_view nul_escape;                 // Empty if a string cannot contain an escaped NUL.
};

enum class ParameterSyntax {
  kNumbered,         // $1
  kNumberedOrNamed,  // $1 or $name
  kTclVariable,      // Also $a::b(text)
};

// The lexical rules. The read-only guard is correct only if they match the server's lexer, so a
// session must disable any server mode that changes them.
struct Grammar {
  std::string_view string_quotes = "'";
  // The first is used for quoting. Empty if the dialect has no quoted identifiers.
  std::string_view name_quotes = "\"";
  WordList string_prefixes;
  std::string_view parameter_markers = "?";
  ParameterSyntax parameter_syntax = ParameterSyntax::kNumberedOrNamed;
  bool has_ascii_words = false;  // Any other character is whitespace, or an error on the server.
  bool has_doubled_quotes = true;
  bool has_backslash_escapes = false;  // In every string. An E'...' string always has them.
  bool has_backslash_escapes_in_names = false;
  bool has_prefixed_double_quotes = false;  // `string_prefixes` also apply to "...".
  bool has_triple_quotes = false;
  bool has_continued_strings = false;  // 'a' followed by 'b' on a later line is one string.
  bool has_dollar_quotes = false;      // $$text$$
  bool has_dollar_tags = false;        // $tag$text$tag$
  bool has_nested_comments = false;
  bool has_hash_comments = false;
  bool has_slash_comments = false;
  bool requires_space_after_dashes = false;  // `--x` is not a comment.
  bool carriage_return_ends_comment = true;
  bool accepts_strings_as_names = false;  // A string is an identifier where only one is valid.
  // The openings of the block comments that the server executes, such as "/*!".
  std::span<const std::string_view> code_comment_prefixes;
  EscapeRules escapes;
};

// How a LIKE pattern matches a literal % or _ when the query has no ESCAPE clause.
enum class LikeEscape {
  kEscapeClause,  // There is no default escape character, so an ESCAPE clause is added.
  kBackslash,     // A backslash in the pattern's value.
  kStringEscape,  // \% and \_ are escape sequences of the string literal.
};

// The replacements for `IN ()` and `NOT IN ()`.
struct EmptyListSyntax {
  std::string_view in = "IN (SELECT NULL WHERE FALSE)";
  std::string_view not_in;        // Replaces the text after NOT. Empty means the same as `in`.
  bool replaces_operand = false;  // The replacement also covers the field name and NOT.
};

// How values are rendered as SQL. In a template, {} marks the position of the value.
struct LiteralSyntax {
  // Takes hexadecimal digits. Empty if the dialect has no binary values.
  std::string_view bytes_template = "X'{}'";
  // Takes the hexadecimal digits of text that contains NUL. If both this and
  // `EscapeRules::nul_escape` are empty, such text is rejected.
  std::string_view nul_text_template;
  // Takes the elements, separated by commas. If empty, a list is rendered as its JSON text.
  std::string_view array_template;
  std::string_view empty_array;  // Set if `array_template` requires at least one element.
  EmptyListSyntax empty_list;
  LikeEscape like_escape = LikeEscape::kEscapeClause;
  bool prefers_escape_strings = false;  // Text with a backslash is rendered as E'...'.
  bool has_typed_literals = true;       // DATE '2031-05-06'
  bool has_unquoted_dates = false;      // 2031-05-06 and 2031-05-06T07:08:09Z
  bool has_parenthesized_numbers = true;
  bool rejects_list_comparison = false;  // A list placeholder after = or <> is an error.
  // Optional. Formats a list as a string that the server casts to an array of the required type.
  // It is used for a positional parameter, and for a list of strings in ANY(...).
  Result<std::string> (*format_array_text)(const Json& list) = nullptr;
};

// The statements that the first layer of the read-only guard allows.
struct GuardRules {
  WordList query_keywords = " select with values ";
  WordList report_keywords;  // The first words of statements that only report, such as SHOW.
  WordList explain_keywords = " explain ";
  WordList denied_functions;   // Built-ins with side effects. A final * matches any suffix.
  WordList allowed_functions;  // Read-only names that a * in `denied_functions` matches.
  bool has_select_into = false;
  bool has_attribute_calls = false;  // `(x).f` and `x.f` can call the function f.

  // Optional. Runs for a statement that does not begin with a query or report keyword. Returns true
  // to allow its first words, false to apply the default rules, or an error to reject it.
  Result<bool> (*check_start)(const StatementTokens& statement) = nullptr;
  // Optional. Runs for each token, and returns an error to reject the statement.
  Result<> (*check_token)(const StatementTokens& statement, size_t index) = nullptr;
  // Optional. Returns true if the name at `index` can be a function call without parentheses.
  bool (*is_implicit_call)(const StatementTokens& statement, size_t index) = nullptr;
  // Optional. Checks a comment that begins with one of `Grammar::code_comment_prefixes`. Without
  // this function, every such comment is rejected.
  Result<bool> (*is_allowed_code_comment)(std::string_view comment) = nullptr;
};

// Matches the server's error for an unknown name, which appears between `prefix` and `suffix`.
struct ErrorPattern {
  enum class Kind { kColumn, kTable };

  Kind kind;
  std::string_view prefix;
  std::string_view suffix;  // If empty, the name ends at a space, ";" or newline.
};

struct Dialect {
  std::string_view name;  // For error messages, such as "SOQL".
  // The key of the statement in a .json or .yaml query file.
  std::string_view statement_key = "sql";
  // The name of the standard catalog schema, in the letter case that the server reports.
  std::string_view information_schema = "information_schema";
  Grammar grammar;
  LiteralSyntax literals;
  GuardRules guard;
  std::span<const ErrorPattern> error_patterns;
};

}  // namespace penstock::sql
