#pragma once

#include <vector>

#include "formats/tabular/input.h"
#include "formats/tabular/options.h"
#include "formats/tabular/table.h"

namespace penstock::tabular {

// Adds to `table` the columns derived from the paths of `inputs`: Hive partitions and the file
// name.
void AddPathColumns(const std::vector<Input>& inputs, const Options& options, Table& table);

}  // namespace penstock::tabular
