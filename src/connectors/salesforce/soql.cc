#include "connectors/salesforce/soql.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "connectors/salesforce/dialect.h"
#include "sql/lexer.h"

namespace penstock::connectors::salesforce {
namespace {

using Tokens = std::span<const sql::Token>;

constexpr int kMaxSubqueryDepth = 8;

bool IsWord(Tokens tokens) { return !tokens.empty() && tokens[0].kind == sql::TokenKind::kWord; }

// Returns the index of the first `word` outside parentheses, or `tokens.size()` if there is none.
size_t FindTopLevelToken(Tokens tokens, std::string_view word) {
  int depth = 0;
  for (size_t index = 0; index < tokens.size(); ++index) {
    if (depth == 0 && tokens[index].Is(word)) return index;
    depth += tokens[index].Is("(") ? 1 : tokens[index].Is(")") ? -1 : 0;
  }
  return tokens.size();
}

std::vector<std::string> ConsumePath(Tokens& tokens) {
  std::vector<std::string> path;
  while (IsWord(tokens)) {
    path.emplace_back(tokens[0].text);
    const bool has_next_part = tokens.size() > 1 && tokens[1].Is(".");
    tokens = tokens.subspan(has_next_part ? 2 : 1);
    if (!has_next_part) break;
  }
  return path;
}

// Order and Group are also object names, so parsing `ORDER BY` as an alias would shadow `Order.Id`.
bool IsClauseKeyword(const sql::Token& token) {
  return std::ranges::any_of(std::array{"using", "where", "with", "group", "having", "order",
                                        "limit", "offset", "for", "update"},
                             [&](const char* word) { return token.Is(word); });
}

void ParseFrom(Tokens rest, Select& select) {
  for (bool is_first = true;; is_first = false, rest = rest.subspan(1)) {
    std::vector<std::string> path = ConsumePath(rest);
    if (is_first && !path.empty()) select.object = std::exchange(path, {}).back();
    if (IsWord(rest) && rest[0].Is("as")) rest = rest.subspan(1);
    if (IsWord(rest) && !IsClauseKeyword(rest[0])) {
      select.aliases.push_back({std::string(rest[0].text), std::move(path)});
      rest = rest.subspan(1);
    }
    if (rest.empty() || !rest[0].Is(",")) break;
  }
  for (size_t index = 0; !select.is_grouped && index < rest.size(); ++index) {
    index += FindTopLevelToken(rest.subspan(index), "group");
    select.is_grouped = index + 1 < rest.size() && rest[index + 1].Is("by");
  }
}

Result<Select> ParseSelect(Tokens tokens, int depth);

Result<Selection> ParseSelection(Tokens tokens, int depth) {
  Selection item;
  if (tokens.size() > 2 && tokens[0].Is("(")) {
    item.subquery = TRY(ParseSelect(tokens.subspan(1, tokens.size() - 2), depth + 1));
    return item;
  }
  if (!tokens.empty() && tokens[0].Is("typeof")) {
    tokens = tokens.subspan(1);
    return Selection{.functions = {"typeof"}, .path = ConsumePath(tokens)};
  }
  for (; tokens.size() > 1 && tokens[1].Is("("); tokens = tokens.subspan(2)) {
    item.functions.push_back(ToLower(tokens[0].text));
  }
  item.path = ConsumePath(tokens);
  if (!tokens.empty() && IsWord(tokens.last(1))) item.alias = tokens.back().text;
  return item;
}

Result<Select> ParseSelect(Tokens tokens, int depth) {
  if (depth > kMaxSubqueryDepth) {
    return MakeError(
        code::kLimitExceeded,
        Format("Subqueries nest deeper than {} levels, which is the limit.", kMaxSubqueryDepth));
  }
  Select select;
  const size_t from = FindTopLevelToken(tokens, "from");
  if (from == 0 || from == tokens.size()) return select;

  for (Tokens list = tokens.subspan(1, from - 1); !list.empty();) {
    // Commas between TYPEOF and END do not separate select items.
    const size_t skip = list[0].Is("typeof") ? FindTopLevelToken(list, "end") : 0;
    const size_t end = skip + FindTopLevelToken(list.subspan(skip), ",");
    select.items.push_back(TRY(ParseSelection(list.first(end), depth)));
    list = list.subspan(std::min(end + 1, list.size()));
  }
  ParseFrom(tokens.subspan(from + 1), select);
  return select;
}

}  // namespace

Result<Soql> ParseSoql(std::string_view text) {
  std::vector<sql::Token> tokens = TRY(sql::Lex(text, kDialect));
  std::erase_if(tokens, [](const sql::Token& token) { return token.Is(";"); });
  Soql soql;
  soql.all_rows = tokens.size() > 2 && tokens.end()[-2].Is("all") && tokens.back().Is("rows");
  if (soql.all_rows) tokens.resize(tokens.size() - 2);

  // Newlines are preserved, so that the server's errors report the correct line.
  const char* copied_end = text.begin();
  for (const sql::Token& token : tokens) {
    const std::string_view gap(copied_end, token.text.begin());
    const auto newline_count = std::ranges::count(gap, '\n');
    if (!gap.empty()) soql.text += newline_count > 0 ? std::string(newline_count, '\n') : " ";
    soql.text += token.text;
    copied_end = token.text.end();
  }
  soql.select = TRY(ParseSelect(tokens, 0));
  return soql;
}

}  // namespace penstock::connectors::salesforce
