#pragma once

#include "formats/tabular/rows.h"

namespace penstock::tabular {

// Returns whether `row`, which has a line break inside quotes, is more likely several rows of an
// unquoted file: one with a field such as `"Best hinge`, and a later one with `pipe 12"`.
bool HasStrayQuote(const Row& row, std::string_view delimiter);

}  // namespace penstock::tabular
