#pragma once

#include "connectors/pg/binary.h"

// Decodes and prints values in PostgreSQL's text format, under the settings that `Connection` sets.
namespace penstock::connectors::pg {

// Returns the appender for a scalar value of `kind`.
Appender GetTextAppender(Kind kind);

// Appends the array `text` to a list column. Returns false and appends nothing if the nesting depth
// differs, the array's subscripts do not begin at 1, or `append_element` rejects an element.
bool AppendArray(Column& column, std::string_view text, Appender append_element);

// Returns the text of a char(n) array with the trailing spaces of each element removed.
std::string TrimArrayPadding(std::string_view text);

// A `ValueFormatter` that formats a value in PostgreSQL's text format, in UTC.
void PrintAsServer(const Column& column, size_t row, std::string& out);

}  // namespace penstock::connectors::pg
