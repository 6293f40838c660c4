#pragma once

#include <vector>

#include "base/context.h"
#include "formats/tabular/input.h"
#include "formats/tabular/options.h"
#include "formats/tabular/table.h"

namespace penstock::tabular {

// Reads JSON files that contain an array of records or a sequence of records.
Result<Table> ReadJson(const std::vector<Input>& inputs, const Options& options,
                       const Context& context);

}  // namespace penstock::tabular
