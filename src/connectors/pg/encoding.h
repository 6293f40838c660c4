#pragma once

#include <string>
#include <string_view>

namespace penstock::connectors::pg {

// Converts `bytes` from a PostgreSQL `encoding`, such as WIN1252, to UTF-8. Each byte that the
// encoding does not define becomes U+FFFD. SQL_ASCII is read as UTF-8.
std::string DecodeLossy(std::string_view bytes, std::string_view encoding);

}  // namespace penstock::connectors::pg
