#pragma once

#include "formats/tabular/grid.h"

namespace penstock::xlsx {

// Streams the sheet and the range that `options` names: by default, the first visible sheet that
// has a value.
Result<std::unique_ptr<tabular::RowReader>> OpenSheet(const tabular::Input& input,
                                                      const tabular::Options& options);

// Returns a table with one row per sheet, and the columns `position`, `name` and `visible`.
Result<tabular::Table> ListSheets(const std::vector<tabular::Input>& inputs);

}  // namespace penstock::xlsx
