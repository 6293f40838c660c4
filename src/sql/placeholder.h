#pragma once

#include <string_view>

// Finds {{ name }} parameter placeholders in SQL, in a Redis command or in a file path.
namespace penstock::sql {

// Returns a view of the first placeholder in `text`, or an empty view if there is none.
std::string_view FindPlaceholder(std::string_view text);

std::string_view GetPlaceholderName(std::string_view placeholder);

}  // namespace penstock::sql
