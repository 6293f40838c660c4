#pragma once

#include <string>
#include <string_view>

namespace penstock::search {

// Returns the lower-case tokens of `text`, separated by spaces. "HTTPStatus2" and "http_status_2"
// both become "http status 2".
std::string Tokenize(std::string_view text);

// Returns the tokens of `text` concatenated without separators.
std::string JoinTokens(std::string_view text);

// Returns an FTS5 query that matches all terms of `text` if `requires_all_terms` is true, and
// otherwise any term. It is empty if `text` has no terms. FTS5 syntax in `text` has no effect.
std::string BuildMatchExpression(std::string_view text, bool requires_all_terms);

// Returns up to `max_bytes` of `text`, on one line, around the first token of `query` found in it.
std::string MakeExcerpt(std::string_view text, std::string_view query, size_t max_bytes);

}  // namespace penstock::search
