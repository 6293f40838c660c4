#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace penstock {

using KeywordPairs = std::vector<std::pair<std::string, std::string>>;

// Parses libpq's `host=h password='a b'`, or ADO.NET's and ODBC's `Server=h;Pwd={a;b}`. The first
// separator selects the syntax. Returns nullopt if `text` matches neither syntax.
std::optional<KeywordPairs> ParseKeywordString(std::string_view text);

}  // namespace penstock
