#pragma once

#include "sql/parameters.h"

// Converts JSON parameter values to SQL literals.
namespace penstock::sql {

// An array, or an object other than {"$bytes": ...}, becomes its JSON text.
Result<Value> ConvertJsonToValue(const Json& json);

// Like `FormatLiteral`, but a JSON array becomes a SQL array if the dialect has arrays.
Result<std::string> FormatJsonLiteral(const Json& json, const Dialect& dialect);

// Returns the literals of the elements of `list`, separated by commas. With `allows_rows`, a nested
// array becomes a row constructor, such as (1, 'a').
Result<std::string> FormatListLiteral(const Json& list, const Dialect& dialect, bool allows_rows);

// Returns true if `text` has the form 2031-05-06, or 2031-05-06T07:08:09 with a UTC offset or Z.
bool IsIsoDate(std::string_view text);

}  // namespace penstock::sql
