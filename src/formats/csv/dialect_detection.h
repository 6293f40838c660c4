#pragma once

#include <optional>

#include "formats/csv/row_splitter.h"
#include "formats/tabular/options.h"

namespace penstock::tabular {

// Detects the dialect of `text`, the start of a file. It keeps `delimiter`, and the quote and
// escape characters of `options`, if they are set. For a single-column file the delimiter is "\n",
// so that commas remain part of the values.
CsvDialect DetectDialect(std::string_view text, bool is_complete, const Options& options,
                         const std::optional<std::string>& delimiter);

}  // namespace penstock::tabular
