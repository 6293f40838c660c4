#include "engine/worker/statement.h"

#include <algorithm>

#include "base/text.h"
#include "sql/duckdb_dialect.h"

namespace penstock::engine {

Result<Statement> Statement::Parse(std::string_view text) {
  Statement statement;
  statement.text_ = text;
  statement.tokens_ = TRY(sql::Lex(text, sql::kDuckdbDialect));
  statement.ParseCommand();
  statement.ParseEffect();
  return statement;
}

const sql::Token& Statement::GetToken(size_t index) const {
  static constexpr sql::Token kEndToken = {sql::TokenKind::kSymbol, ""};
  return index < size() ? tokens_[index] : kEndToken;
}

bool Statement::HasToken(size_t index, TokenTexts candidates) const {
  return std::ranges::any_of(
      candidates, [&](std::string_view candidate) { return GetToken(index).Is(candidate); });
}

std::string Statement::UnquoteToken(size_t index) const {
  const sql::Token& token = GetToken(index);
  if (token.kind != sql::TokenKind::kString && token.kind != sql::TokenKind::kQuotedName) {
    return std::string(token.text);
  }
  return sql::Unquote(token, sql::kDuckdbDialect);
}

size_t Statement::FindToken(size_t first, TokenTexts candidates) const {
  size_t depth = 0;
  for (size_t index = first; index < size(); ++index) {
    if (depth == 0 && HasToken(index, candidates) && !(index > first && HasToken(index - 1, {"."})))
      return index;
    if (HasToken(index, {"(", "[", "{"})) ++depth;
    if (HasToken(index, {")", "]", "}"}) && depth-- == 0) return index;
  }
  return size();
}

std::string_view Statement::GetTextRange(size_t first, size_t end) const {
  end = std::min(end, size());
  if (first >= end) return "";
  return {tokens_[first].text.begin(), tokens_[end - 1].text.end()};
}

std::string Statement::ReplaceRange(size_t first, size_t end, std::string_view replacement) const {
  const std::string_view old_text = GetTextRange(first, end);
  return std::string(text_).replace(old_text.data() - text_.data(), old_text.size(), replacement);
}

std::string Statement::ApplyEdits(const TokenEdits& edits) const {
  std::string edited_text;
  const char* copy_start = text_.begin();
  for (const auto& [index, replacement] : edits) {
    edited_text.append(copy_start, tokens_[index].text.begin()).append(replacement);
    copy_start = tokens_[index].text.end();
  }
  return edited_text.append(copy_start, text_.end());
}

void Statement::ParseCommand() {
  if (HasToken(start_index_, {"explain"})) {
    ++start_index_;
    // Skip the EXPLAIN option list, whose names may be quoted.
    if (HasToken(start_index_, {"("}) && !StartsQuery(start_index_ + 1))
      start_index_ = FindToken(start_index_ + 1, {}) + 1;
    while (HasToken(start_index_, {"analyze", "analyse", "verbose"})) ++start_index_;
  }
  if (HasToken(start_index_, {"prepare"})) start_index_ = FindToken(start_index_, {"as"}) + 1;
  command_index_ = start_index_;
  if (!HasToken(start_index_, {"with"})) return;
  // The command keyword follows the parenthesis that ends the last common table expression.
  for (size_t open_index = FindToken(start_index_, {"("});
       open_index < size() && HasToken(open_index, {"("});) {
    const size_t next_index = FindToken(open_index + 1, {}) + 1;
    if (!HasToken(next_index, {",", "as", "using"})) {
      if (HasToken(next_index, {"insert", "update", "delete", "merge", "copy"}))
        command_index_ = next_index;
      return;
    }
    open_index = FindToken(next_index, {"("});
  }
}

bool Statement::StartsQuery(size_t index) const {
  return HasToken(index, {"select", "with", "from", "values", "table", "(", "pivot", "pivot_wider",
                          "unpivot", "pivot_longer", "describe", "desc", "show", "summarize"});
}

bool Statement::ChangesSchema() const {
  return HasToken(0, {"use"}) ||
         (HasToken(0, {"set", "reset"}) &&
          FindToken(1, {"schema", "search_path"}) < std::min<size_t>(3, size()));
}

void Statement::ParseObjectName(size_t index) {
  if (HasToken(index, {"if"}) && HasToken(index + 1, {"not", "exists"})) {
    // With IF NOT EXISTS the object may predate the statement, so the action is not "create".
    if (effect_.action == "create") effect_.action = "change";
    index = FindToken(index, {"exists"}) + 1;
  }
  std::vector<std::string> qualifiers;
  for (; HasToken(index + 1, {"."}); index += 2) {
    effect_.is_temporary |= ToLower(qualifiers.emplace_back(UnquoteToken(index))) == "temp";
  }
  effect_.name = effect_.kind == "macro" ? UnquoteToken(index)
                                         : BuildQualifiedName(qualifiers, UnquoteToken(index));
  name_end_index_ = index + 1;
}

void Statement::ParseEffect() {
  size_t index = command_index_ + 1;
  if (HasToken(0, {"begin", "start"})) effect_.action = "begin";
  if (HasToken(0, {"commit", "end"})) effect_.action = "commit";
  if (HasToken(0, {"rollback", "abort"})) effect_.action = "rollback";
  if (HasToken(command_index_, {"create", "drop", "alter"})) {
    for (; HasToken(index, {"or", "replace", "temp", "temporary", "local", "recursive"}); ++index) {
      effect_.is_temporary |= HasToken(index, {"temp", "temporary"});
    }
    if (!HasToken(index, {"table", "view", "macro", "function"})) return;
    effect_.action =
        HasToken(command_index_, {"alter"}) ? "change" : ToLower(GetToken(command_index_).text);
    effect_.kind = HasToken(index, {"function"}) ? "macro" : ToLower(GetToken(index).text);
    if (effect_.kind == "macro" && HasToken(index + 1, {"table"})) ++index;
    return ParseObjectName(index + 1);
  }
  if (HasToken(command_index_, {"insert", "merge"})) {
    index = FindToken(index, {"into"}) + 1;
  } else if (HasToken(command_index_, {"delete", "truncate"})) {
    if (HasToken(index, {"from", "table"})) ++index;
  } else if (HasToken(command_index_, {"copy"})) {
    if (HasToken(index, {"from"}) || !HasToken(FindToken(index, {"from", "to"}), {"from"})) return;
  } else if (!HasToken(command_index_, {"update"})) {
    return;
  }
  effect_ = {.action = "change", .kind = "table"};
  ParseObjectName(index);
}

}  // namespace penstock::engine
