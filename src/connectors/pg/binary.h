#pragma once

#include <string>
#include <string_view>

#include "columnar/column.h"
#include "connectors/pg/types.h"

// Decodes values in PostgreSQL's binary format, without a connection.
namespace penstock::connectors::pg {

// Returns false and appends nothing if `bytes` is malformed or `column` cannot represent the value.
using Appender = bool (*)(Column& column, std::string_view bytes);

// Returns the appender for a column of `type.GetColumnType()`. Requires `type.HasBinaryDecoder()`.
Appender GetBinaryAppender(const SourceType& type);

// Appends a char(n) value, in binary or text format, without its trailing spaces.
bool AppendUnpadded(Column& column, std::string_view bytes);

// Appends the server's text form of a value that its `Appender` rejected to `out`. Returns false if
// `bytes` is malformed.
bool PrintUnrepresentableValue(Kind kind, std::string_view bytes, std::string& out);

}  // namespace penstock::connectors::pg
