#include "search/tokenizer.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"

namespace penstock::search {
namespace {

constexpr size_t kMinPrefixLength = 3;
constexpr std::string_view kStopWords =
    " a an and are by do does for from how in is of on or per the to what where which with ";

bool IsTokenStart(std::string_view text, size_t index) {
  const char previous = text[index - 1];
  const char current = text[index];
  if (!IsWordByte(previous) || IsDigit(previous) != IsDigit(current)) return true;
  if (!IsUpper(current)) return false;
  if (!IsUpper(previous)) return IsLower(previous);
  // "HTTPStatus" has two tokens, and "URLs" has one.
  const std::string_view next = text.substr(index + 1, 2);
  return !next.empty() && IsLower(next[0]) &&
         (next[0] != 's' || (next.size() == 2 && IsLower(next[1])));
}

// Splits `text` at whitespace, and drops stop words unless there are no other terms.
std::vector<std::string> SplitTerms(std::string_view text) {
  std::string normalized_text(text);
  std::ranges::replace_if(normalized_text, IsSpace, ' ');
  std::vector<std::string> terms;
  std::vector<std::string> stop_words;
  for (const std::string& term : SplitString(normalized_text, ' ')) {
    std::string tokens = Tokenize(term);
    if (tokens.empty()) continue;
    (kStopWords.contains(" " + tokens + " ") ? stop_words : terms).push_back(std::move(tokens));
  }
  return terms.empty() ? stop_words : terms;
}

}  // namespace

std::string Tokenize(std::string_view text) {
  std::string tokens;
  for (size_t index = 0; index < text.size(); ++index) {
    if (!IsWordByte(text[index])) continue;
    if (!tokens.empty() && IsTokenStart(text, index)) tokens += ' ';
    tokens += IsUpper(text[index]) ? static_cast<char>(text[index] | 0x20) : text[index];
  }
  return tokens;
}

std::string JoinTokens(std::string_view text) { return ReplaceAll(Tokenize(text), " ", ""); }

std::string BuildMatchExpression(std::string_view text, bool requires_all_terms) {
  std::vector<std::string> clauses;
  std::vector<std::string> entry_phrases;
  for (const std::string& term : SplitTerms(text)) {
    std::vector<std::string> phrases;
    for (const std::string& word : SplitString(term, ' ')) {
      const bool is_prefix = word.size() >= kMinPrefixLength && !IsDigit(word.front());
      phrases.push_back(Format("\"{}\"{}", word, is_prefix ? "*" : ""));
    }
    const std::string joined_phrase = Format("\"{}\"", ReplaceAll(term, " ", ""));
    const std::string parts = JoinStrings(phrases, requires_all_terms ? " AND " : " OR ");
    clauses.push_back(phrases.size() == 1 ? parts : Format("({} OR ({}))", joined_phrase, parts));
    entry_phrases.push_back(JoinStrings(phrases, " OR "));
    if (phrases.size() > 1) entry_phrases.push_back(joined_phrase);
  }
  if (clauses.empty()) return {};
  // A column's table name can contribute to a match, but at least one term must match the entry.
  std::string entry_clause =
      Format("{{whole name text}}: ({})", JoinStrings(entry_phrases, " OR "));
  if (entry_phrases.size() == 1) return entry_clause;
  return Format("({}) AND {}", JoinStrings(clauses, requires_all_terms ? " AND " : " OR "),
                entry_clause);
}

std::string MakeExcerpt(std::string_view text, std::string_view query, size_t max_bytes) {
  std::string line;
  for (const char c : TrimWhitespace(text)) {
    if (!IsSpace(c) || line.back() != ' ') line += IsSpace(c) ? ' ' : c;
  }
  if (line.size() <= max_bytes) return line;
  const std::string lower_line = ToLower(line);
  size_t match_offset = std::string::npos;
  for (const std::string& word : SplitString(JoinStrings(SplitTerms(query), " "), ' ')) {
    if (match_offset == std::string::npos) match_offset = lower_line.find(word);
  }
  const size_t leading_bytes = max_bytes / 3;
  const size_t start = match_offset == std::string::npos || match_offset <= leading_bytes
                           ? 0
                           : TruncateUtf8(line, match_offset - leading_bytes).size();
  const std::string_view part = TruncateUtf8(std::string_view(line).substr(start), max_bytes);
  return Format("{}{}{}", start > 0 ? "…" : "", part, start + part.size() < line.size() ? "…" : "");
}

}  // namespace penstock::search
