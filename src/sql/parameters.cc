#include "sql/parameters.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/format.h"
#include "base/text.h"
#include "sql/literal.h"
#include "sql/placeholder.h"

namespace penstock::sql {
namespace {

constexpr size_t kNotFound = std::string_view::npos;
constexpr size_t kMaxBoundBytes = 256 << 20;
constexpr size_t kMaxUnusedWarnings = 20;

std::unexpected<Error> MakePlaceholderError(std::string_view placeholder, std::string_view reason,
                                            std::string next_action) {
  return MakeError(code::kInvalidInput,
                   Format("The parameter \"{}\" {}.", GetPlaceholderName(placeholder), reason),
                   {std::move(next_action)});
}

Result<> CheckSize(size_t byte_count) {
  if (byte_count <= kMaxBoundBytes) return {};
  return MakeError(code::kLimitExceeded,
                   Format("With its parameters the query exceeds the limit of {}.",
                          FormatByteSize(kMaxBoundBytes)),
                   {"Put large data in a file, and join it in DUCKDB."});
}

// Replaces each placeholder with a literal, which is valid in more positions than a bound value.
class PlaceholderSubstituter {
 public:
  PlaceholderSubstituter(std::string_view text, std::vector<Token> tokens, const Json& params,
                         const Dialect& dialect)
      : text_(text), tokens_(std::move(tokens)), dialect_(dialect), copied_end_(text.begin()) {
    if (!params.is_object()) return;
    for (auto member = params.begin(); member != params.end(); ++member) {
      params_.emplace(member.key(), &*member);
    }
  }

  Result<std::string> Substitute() {
    for (size_t index = 0; index < tokens_.size(); ++index) {
      const Token& token = tokens_[index];
      const std::string_view placeholder = FindPlaceholder(token.text);
      if (token.Is("(") || token.Is("[")) brackets_.push_back(index);
      if ((token.Is(")") || token.Is("]")) && !brackets_.empty()) brackets_.pop_back();
      TrackKeyList(index);
      TrackNameList(index);
      if (placeholder.empty()) continue;
      TRY(CheckNotIdentifier(index, placeholder));
      if (token.kind == TokenKind::kPlaceholder) {
        TRY(SubstituteValue(index));
      } else if (token.kind == TokenKind::kString) {
        TRY(SubstituteInString(index));
      } else if (token.kind == TokenKind::kQuotedName &&
                 params_.contains(GetPlaceholderName(placeholder))) {
        return MakePlaceholderError(
            placeholder, "is inside a quoted name, but a value is never a name",
            "For text use single quotes; write the names of columns in the query.");
      }
      TRY(CheckSize(out_.size()));
    }
    return std::move(out_.append(copied_end_, text_.end()));
  }

  bool IsUsed(std::string_view name) const { return used_names_.contains(name); }

 private:
  const Token& GetToken(size_t index) const { return GetTokenOrEmpty(tokens_, index); }

  Result<const Json*> FindParameter(std::string_view placeholder) {
    const std::string_view name = GetPlaceholderName(placeholder);
    if (const auto found = params_.find(name); found != params_.end()) {
      used_names_.insert(found->first);
      return found->second;
    }
    std::vector<std::string> input_names;
    for (const auto& [key, value] : params_) input_names.emplace_back(key);
    return MakeError(
        code::kInvalidInput,
        Format("The query requires the parameter \"{}\", which is missing.{}", name,
               input_names.empty() ? "" : " Received: " + JoinStrings(input_names, ", ") + "."),
        {name == "input_data" ? "Pass it with --input-data."
                              : Format("Pass it: --params-json '{{\"{}\": ...}}'", name),
         "If the braces are only text, split the string between them: '{' || '{x}}'."});
  }

  // Updates `key_list_depth_` at the start and end of an ORDER BY, GROUP BY or PARTITION BY list.
  void TrackKeyList(size_t index) {
    const Token& token = GetToken(index);
    if (token.Is("by")) {
      key_list_depth_ = brackets_.size();
    } else if (key_list_depth_ && (brackets_.size() < *key_list_depth_ ||
                                   (brackets_.size() == *key_list_depth_ &&
                                    (token.Is(";") || IsOneOf(token, " select from limit "))))) {
      key_list_depth_.reset();
    }
  }

  // Updates `is_name_list_` at the start and end of a FROM table list or a USING column list.
  void TrackNameList(size_t index) {
    const Token& token = GetToken(index);
    const bool opens_name_list =
        token.Is("(") && (IsNamePosition(index) || GetToken(index - 1).Is("using"));
    is_name_list_.resize(brackets_.size() + 1);
    if (opens_name_list || (token.Is("from") && IsNamePosition(index + 1))) {
      is_name_list_.back() = true;
    } else if (IsOneOf(token, " select values where group having order limit ")) {
      is_name_list_.back() = false;
    }
  }

  // Returns true if only a table name or a column name is valid at `index`.
  bool IsNamePosition(size_t index) const {
    const Token& previous = GetToken(index - 1);
    if (previous.Is(",") || previous.Is("(")) return is_name_list_.back();
    return previous.Is("join") || (previous.Is("from") && !GetToken(index - 2).Is("distinct"));
  }

  // Rejects a placeholder that is used as an identifier. Engines treat a string sort or group key
  // as a constant and silently ignore it, and some read a string in a name position as a name.
  Result<> CheckNotIdentifier(size_t index, std::string_view placeholder) const {
    const auto value = params_.find(GetPlaceholderName(placeholder));
    if (value == params_.end()) return {};
    const Token& previous = GetToken(index - 1);
    const Token& next = GetToken(index + 1);
    const bool is_key =
        !value->second->is_number() && key_list_depth_ == brackets_.size() &&
        (previous.Is("by") || previous.Is(",")) &&
        (index + 1 == tokens_.size() || next.Is(",") || next.Is(")") || next.Is(";") ||
         next.kind == TokenKind::kPlaceholder ||
         IsOneOf(next, " asc desc nulls limit offset fetch having order window union with "));
    const bool is_list =
        value->second->is_array() && GetToken(index).kind == TokenKind::kPlaceholder;
    const bool is_name = dialect_.grammar.accepts_strings_as_names &&
                         (previous.Is(".") || next.Is(".") || IsNamePosition(index) ||
                          (previous.Is("in") && !is_list));
    if (!is_key && !is_name) return {};
    return MakePlaceholderError(
        placeholder, "is in the position of a column or a table, but a value is never a name",
        "Write the name in the query, or choose with CASE {{ v }} WHEN 'a' THEN a END.");
  }

  // Returns true if the token at `index` is an element of an IN (...) list.
  bool IsInListElement(size_t index) const {
    const size_t open = brackets_.empty() ? tokens_.size() : brackets_.back();
    return (open == index - 1 || GetToken(index - 1).Is(",")) &&
           (GetToken(index + 1).Is(",") || GetToken(index + 1).Is(")") ||
            GetToken(index + 1).Is("]")) &&
           GetToken(open - 1).Is("in") && !IsOneOf(GetToken(open + 1), " select with values ");
  }

  // Replaces the tokens `first` through `last` with `text`, separated from the adjacent tokens. No
  // space is added after a minus, because in some dialects `--` begins a comment only before one.
  void ReplaceTokens(size_t first, size_t last, std::string_view text) {
    out_.append(copied_end_, std::max(copied_end_, GetToken(first).text.begin()));
    if (!out_.empty() && !std::string_view(" \n([-").contains(out_.back())) out_ += ' ';
    out_ += text;
    copied_end_ = GetToken(last).text.end();
    if (copied_end_ != text_.end() && !std::string_view(" \n)],;").contains(*copied_end_))
      out_ += ' ';
  }

  Result<> SubstituteValue(size_t index) {
    const std::string_view placeholder = GetToken(index).text;
    const Json& value = *TRY(FindParameter(placeholder));
    if (dialect_.grammar.has_continued_strings &&
        (GetToken(index - 1).kind == TokenKind::kString ||
         GetToken(index + 1).kind == TokenKind::kString ||
         GetToken(index + 1).kind == TokenKind::kPlaceholder)) {
      return MakePlaceholderError(placeholder, "is adjacent to a string",
                                  "Separate them with || or a comma.");
    }
    if (value.is_array()) return SubstituteList(index, value);
    const auto* text = value.get_ptr<const std::string*>();
    const bool is_row_count = IsOneOf(GetToken(index - 1), " limit offset ") ||
                              (GetToken(index - 1).Is(",") && GetToken(index - 3).Is("limit"));
    if (text != nullptr && is_row_count && ParseNumber<uint64_t>(*text)) {
      ReplaceTokens(index, index, *text);
    } else {
      ReplaceTokens(index, index, TRY(FormatJsonLiteral(value, dialect_)));
    }
    return {};
  }

  Result<> SubstituteList(size_t index, const Json& list) {
    const size_t open = brackets_.empty() ? tokens_.size() : brackets_.back();
    const bool is_list_element = IsInListElement(index);
    const bool is_directly_after_in = GetToken(index - 1).Is("in");
    const bool is_only_element = open == index - 1 && !GetToken(index + 1).Is(",");
    if (!is_directly_after_in && !is_list_element &&
        !(GetToken(index - 1).Is("[") && GetToken(index + 1).Is("]"))) {
      ReplaceTokens(index, index, TRY(FormatListAsValue(index, list)));
    } else if (!list.empty() || (!is_directly_after_in && GetToken(open).Is("["))) {
      const std::string elements =
          TRY(FormatListLiteral(list, dialect_, is_directly_after_in || is_list_element));
      ReplaceTokens(index, index, is_directly_after_in ? "(" + elements + ")" : elements);
    } else if (is_directly_after_in || is_only_element) {
      SubstituteEmptyList(is_directly_after_in ? index - 1 : index - 2,
                          is_directly_after_in ? index : index + 1);
    } else {
      return MakePlaceholderError(FindPlaceholder(GetToken(index).text),
                                  "is an empty list among other values",
                                  "Put all the values in the one list.");
    }
    return {};
  }

  // Formats `list` as a single value: an array, or JSON text if the dialect has no arrays.
  Result<std::string> FormatListAsValue(size_t index, const Json& list) const {
    const LiteralSyntax& syntax = dialect_.literals;
    if (syntax.rejects_list_comparison &&
        (GetToken(index - 1).Is("=") ||
         (GetToken(index - 2).Is("<") && GetToken(index - 1).Is(">")))) {
      return MakePlaceholderError(GetToken(index).text, "is a list, but is compared as one value",
                                  "Write IN ({{ v }}), or '{{ v }}' for the list's JSON text.");
    }
    // ARRAY['a'] has the type text[], but an array's text is cast to the other operand's type, such
    // as a date, a UUID or an enum.
    if (syntax.format_array_text != nullptr && GetToken(index - 1).Is("(") &&
        GetToken(index + 1).Is(")") && IsOneOf(GetToken(index - 2), " any some all ") &&
        std::ranges::all_of(list, &Json::is_string)) {
      return FormatText(TRY(syntax.format_array_text(list)));
    }
    return FormatJsonLiteral(list, dialect_);
  }

  // Replaces the tokens from the IN at `in_index` through `last`. Few dialects accept `IN ()`, and
  // with `IN (NULL)` a NOT IN would match no row.
  void SubstituteEmptyList(size_t in_index, size_t last) {
    const EmptyListSyntax& syntax = dialect_.literals.empty_list;
    const bool is_negated = GetToken(in_index - 1).Is("not");
    size_t first = in_index;
    if (syntax.replaces_operand) {
      size_t operand_index = in_index - (is_negated ? 2 : 1);
      while (GetToken(operand_index - 1).Is(".")) operand_index -= 2;
      first = std::min(operand_index, in_index);  // The index wraps if there is no operand.
    }
    ReplaceTokens(first, last, is_negated && !syntax.not_in.empty() ? syntax.not_in : syntax.in);
  }

  // Returns `body` with each placeholder replaced by `escape(value)`, and with `transform_text`
  // applied to the text between placeholders.
  Result<std::string> Interpolate(std::string_view body, const auto& transform_text,
                                  const auto& escape) {
    std::string out;
    for (auto found = FindPlaceholder(body); !found.empty(); found = FindPlaceholder(body)) {
      const Json& input_value = *TRY(FindParameter(found));
      const Value value = TRY(ConvertJsonToValue(input_value));
      if (value.kind == Value::Kind::kNull) {
        return MakePlaceholderError(found, "is null, but is part of a longer string",
                                    "Pass a value.");
      }
      out += transform_text(std::string_view(body.begin(), found.begin()));
      out += escape(value.kind == Value::Kind::kDecimal ? SerializeJson(input_value) : value.text);
      TRY(CheckSize(out.size()));
      body = {found.end(), body.end()};
    }
    return out.append(transform_text(body));
  }

  Result<> SubstituteInString(size_t index) {
    const std::string prefix = GetPrefix(GetToken(index));
    if (prefix.contains('x') || prefix.contains('b')) {
      return MakePlaceholderError(FindPlaceholder(GetToken(index).text),
                                  "is inside a binary string",
                                  R"(Write it without quotes, and pass {"$bytes": "00ff"}.)");
    }
    const std::string body = Unquote(GetToken(index), dialect_);
    const bool is_whole_string = GetPlaceholderLength(body) == body.size();
    const bool is_typed_literal = IsOneOf(GetToken(index - 1), " date time timestamp datetime ");
    const size_t first = is_typed_literal ? index - 1 : index;
    if (is_whole_string && TRY(FindParameter(body))->is_null()) {
      ReplaceTokens(first, index, "NULL");
      return {};
    }
    if (is_whole_string && IsInListElement(index) && TRY(FindParameter(body))->is_array())
      return SubstituteList(index, *TRY(FindParameter(body)));
    const bool is_pattern = !is_whole_string && IsOneOf(GetToken(index - 1), " like ilike ");
    const std::string text = TRY(Interpolate(body, std::identity(), std::identity()));
    const LiteralSyntax& syntax = dialect_.literals;
    const std::string literal = TRY(FormatText(text));
    if (is_typed_literal && syntax.has_unquoted_dates) {
      if (!IsIsoDate(text)) {
        return MakePlaceholderError(FindPlaceholder(GetToken(index).text), "is not a date",
                                    "Pass 2031-05-06 or 2031-05-06T07:08:09Z.");
      }
    } else if (syntax.like_escape == LikeEscape::kStringEscape) {
      return SubstituteInSourceText(index, is_pattern);
    } else if (is_pattern) {
      return SubstituteInPattern(index, body, literal);
    }
    ReplaceTokens(syntax.has_typed_literals ? index : first, index, literal);
    return {};
  }

  Result<std::string> FormatText(std::string text) const {
    return FormatLiteral({Value::Kind::kText, std::move(text)}, dialect_);
  }

  // In LIKE '%{{ q }}%', only the query's % and _ are wildcards. Those in the value are escaped.
  Result<> SubstituteInPattern(size_t index, std::string_view body,
                               const std::string& unescaped_literal) {
    const Token& next = GetToken(index + 1);
    const bool has_clause = next.Is("escape") && GetToken(index + 2).kind == TokenKind::kString;
    const std::string escape_text = has_clause ? Unquote(GetToken(index + 2), dialect_) : "\\";
    const bool has_escape = has_clause || dialect_.literals.like_escape == LikeEscape::kBackslash;
    const char escape_char = escape_text[0];
    bool needs_escaping = false;
    const auto transform_text = [&](std::string_view part) {
      return EscapeCharacters(part, has_escape ? "" : "\\", escape_char);
    };
    const auto escape = [&](std::string_view value) {
      needs_escaping |= value.find_first_of(has_escape ? "%_" + escape_text : "%_") != kNotFound;
      return EscapeCharacters(value, "%_" + escape_text, escape_char);
    };
    const std::string text = TRY(Interpolate(body, transform_text, escape));
    const bool is_pattern_continued =
        next.Is("|") || next.Is(":") || next.Is("collate") || next.Is("escape");
    if (!needs_escaping) {
      ReplaceTokens(index, index, unescaped_literal);
    } else if (escape_text.size() != 1 || (!has_escape && is_pattern_continued)) {
      return MakePlaceholderError(
          FindPlaceholder(body), "contains % or _, which this LIKE cannot escape",
          "Write the pattern as one string, with at most one ESCAPE character.");
    } else {
      ReplaceTokens(
          index, index,
          TRY(FormatText(text)) + (has_escape ? "" : " ESCAPE " + TRY(FormatText(escape_text))));
    }
    return {};
  }

  // For `LikeEscape::kStringEscape`. Unquoting would turn \% into a wildcard, so the values are
  // substituted in the literal's source text.
  Result<> SubstituteInSourceText(size_t index, bool is_pattern) {
    const std::string_view source_text = GetToken(index).text;
    if (ReplaceAll(source_text, "\\\\", "").contains("\\{")) {
      return MakePlaceholderError(FindPlaceholder(source_text), "follows a backslash",
                                  "Double the backslash.");
    }
    const auto escape = [&](std::string_view value) {
      const std::string quoted = QuoteString(value, dialect_);
      return EscapeCharacters(quoted.substr(1, quoted.size() - 2), is_pattern ? "%_" : "", '\\');
    };
    ReplaceTokens(index, index, TRY(Interpolate(source_text, std::identity(), escape)));
    return {};
  }

  std::string_view text_;
  std::vector<Token> tokens_;
  const Dialect& dialect_;
  std::map<std::string_view, const Json*> params_;
  std::set<std::string_view> used_names_;
  std::vector<size_t> brackets_;
  std::optional<size_t> key_list_depth_;      // The bracket depth of the current key list.
  std::vector<bool> is_name_list_ = {false};  // For the top level and each open bracket.
  const char* copied_end_;                    // The end of the text already copied to `out_`.
  std::string out_;
};

// A native parameter marker binds one value, so a list in IN (?) would silently match nothing.
Result<> CheckNoListInMarker(std::string_view text, const Json& values, const Dialect& dialect) {
  if (std::ranges::none_of(values, &Json::is_array)) return {};
  const std::vector<Token> tokens = TRY(Lex(text, dialect));
  size_t max_number = 0;
  for (size_t index = 0; index < tokens.size(); ++index) {
    if (tokens[index].kind != TokenKind::kParameter) continue;
    const size_t number =
        ParseNumber<size_t>(tokens[index].text.substr(1)).value_or(max_number + 1);
    max_number = std::max(max_number, number);
    if (index >= 2 && index + 1 < tokens.size() && tokens[index - 2].Is("in") &&
        tokens[index - 1].Is("(") && tokens[index + 1].Is(")") && number - 1 < values.size() &&
        values[number - 1].is_array()) {
      return MakeError(code::kInvalidInput,
                       Format("Parameter {} is a list, but IN ({}) takes one value.", number,
                              tokens[index].text),
                       {R"(Write IN ({{ ids }}), and pass {"ids": [1, 2]}.)"});
    }
  }
  return {};
}

}  // namespace

Result<Statement> BindParameters(std::string_view text, const Json& params,
                                 const Dialect& dialect) {
  if (!params.is_null() && !params.is_structured()) {
    return MakeError(
        code::kInvalidInput,
        Format("`params` must be a JSON object or array, not a {}.",
               IsRawJson(params) ? "number" : params.type_name()),
        {R"(Use {"name": 1} for {{ name }}, or [1] for the native markers $1, ?1 or ?.)"});
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (params.is_array()) TRY(CheckNoListInMarker(text, params, dialect));
  PlaceholderSubstituter substituter(
      text, text.contains("{{") ? TRY(Lex(text, dialect)) : std::vector<Token>(), params, dialect);
  Statement statement = {.text = TRY(substituter.Substitute())};
  for (auto member = params.begin(); member != params.end(); ++member) {
    if (params.is_object()) {
      if (substituter.IsUsed(member.key()) || statement.warnings.size() > kMaxUnusedWarnings)
        continue;
      statement.warnings.push_back(
          statement.warnings.size() < kMaxUnusedWarnings
              ? Format("The query does not use the parameter \"{}\".", member.key())
              : "There are more parameters that the query does not use.");
    } else if (member->is_array() && dialect.literals.format_array_text != nullptr) {
      statement.values.push_back(
          {Value::Kind::kText, TRY(dialect.literals.format_array_text(*member))});
    } else {
      statement.values.push_back(TRY(ConvertJsonToValue(*member)));
    }
  }
  return statement;
}

}  // namespace penstock::sql
