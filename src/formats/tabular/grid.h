#pragma once

#include <memory>
#include <vector>

#include "base/context.h"
#include "formats/tabular/input.h"
#include "formats/tabular/options.h"
#include "formats/tabular/rows.h"
#include "formats/tabular/table.h"

namespace penstock::tabular {

using OpenRowsFunction = Result<std::unique_ptr<RowReader>> (*)(const Input& input,
                                                                const Options& options);

// Reads CSV files or sheets as one table, matching their columns by name.
Result<Table> ReadGrid(const std::vector<Input>& inputs, const Options& options,
                       OpenRowsFunction open_rows, const Context& context);

}  // namespace penstock::tabular
