#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "sql/lexer.h"

namespace penstock::sql {

struct Value {
  enum class Kind { kNull, kBoolean, kInteger, kDecimal, kText, kBytes };

  Kind kind = Kind::kNull;
  std::string text;  // "true" or "false", the number's digits, the text or the bytes
};

struct Statement {
  std::string text;
  std::vector<Value> values;          // The values of the native parameter markers, in order.
  std::vector<std::string> warnings;  // For example, about a parameter that `text` does not use.
};

// Returns {"$bytes": "<hex>"}, which represents binary data in `params`.
Json MakeBytesParameter(std::string_view bytes);

// Binds `params` to `text` as data, never as syntax. An object fills {{ name }} placeholders, an
// array is returned as the `values` of the native parameter markers, and null means no parameters.
// A number may be raw JSON from `MakeRawJson`. Text without a placeholder is returned unchanged.
Result<Statement> BindParameters(std::string_view text, const Json& params, const Dialect& dialect);

// Returns `value` as a SQL literal, for an engine that does not accept bound values.
Result<std::string> FormatLiteral(const Value& value, const Dialect& dialect);

}  // namespace penstock::sql
