#pragma once

#include <string>
#include <string_view>

// Reversible escaping of file names, which are arbitrary bytes, to the UTF-8 that JSON and SQL
// require.
namespace penstock {

// Escapes each byte of `name` that is not part of a UTF-8 character as \xNN. A backslash that
// `UnescapeFileName` would parse as such an escape becomes \x5c. Other bytes are unchanged.
std::string EscapeFileName(std::string_view name);

// The inverse of EscapeFileName.
std::string UnescapeFileName(std::string_view escaped);

}  // namespace penstock
