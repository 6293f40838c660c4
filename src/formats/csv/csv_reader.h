#pragma once

#include <memory>

#include "formats/tabular/input.h"
#include "formats/tabular/options.h"
#include "formats/tabular/rows.h"

namespace penstock::tabular {

// Opens a CSV file, detecting the delimiter and the escape character unless `options` sets them.
// `options` must outlive the reader.
Result<std::unique_ptr<RowReader>> OpenCsv(const Input& input, const Options& options);

}  // namespace penstock::tabular
