#pragma once

#include <string_view>

#include "sql/lexer.h"

namespace penstock::sql {

// The first layer of the read-only guard. Accepts one query statement that calls no built-in with a
// side effect. Anything else fails with a `read_only_violation` that names the rejected construct.
// `nesting_depth` is the number of string literals that enclose `text` in the user's statement.
Result<> CheckReadOnly(std::string_view text, const Dialect& dialect, int nesting_depth = 0);

}  // namespace penstock::sql
