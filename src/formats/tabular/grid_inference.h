#pragma once

#include "formats/tabular/grid_parts.h"

namespace penstock::tabular {

// The first pass of `ReadGrid`. Sets the parts, names and plans of `grid`, and the row count and
// warnings of `table`. Adds one entry to `table.columns` for each column, with no name or type.
Result<> InferGridSchema(const std::vector<Input>& inputs, Grid& grid, Table& table,
                         const Context& context);

}  // namespace penstock::tabular
