#pragma once

#include <string>
#include <string_view>

#include "sql/lexer.h"

namespace penstock::sql {

// Returns true if `text` begins with EXPLAIN, or with one of the dialect's synonyms for it.
bool IsExplain(std::string_view text, const Dialect& dialect);

// For a source that explains a query through its API. If `IsExplain(text)`, overwrites the keyword
// with spaces, so that error positions are unchanged, and returns true.
bool RemoveExplain(std::string& text, const Dialect& dialect);

}  // namespace penstock::sql
