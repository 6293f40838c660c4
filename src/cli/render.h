#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "cli/command.h"

// Text output for terminals. Control characters in values are escaped, and long cells are
// truncated.
namespace penstock {

// Formats an array of objects as aligned columns. Empty `keys` selects the first record's keys.
std::string FormatTable(const Json& records, std::vector<std::string> keys = {});

// Formats one "key  value" line for each of `keys` that has a non-empty value in `object`.
std::string FormatDetails(const Json& object, const std::vector<std::string>& keys);

// Formats `value` as a single line.
std::string FormatCell(const Json& value);

// Formats multi-line `text` with tabs expanded and other control characters escaped.
std::string RenderLines(std::string_view text);

// Escapes the control characters in `text`, except for line breaks, which a server's error message
// uses to point at a position.
std::string EscapeLines(std::string_view text);

// Formats a count with its noun, such as "1 row" or "1,200 rows".
std::string FormatCount(int64_t count, std::string_view noun);

// Prints `envelope` as JSON, or as text using `render`, and returns the exit status.
int PrintEnvelope(const Json& envelope, bool is_json_output, const Renderer& render = nullptr);

}  // namespace penstock
