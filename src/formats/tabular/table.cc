#include "formats/tabular/table.h"

#include "base/format.h"
#include "formats/tabular/rows.h"

namespace penstock::tabular {

std::unexpected<Error> MakeFileChangedError(std::string_view name) {
  return MakeError(code::kQueryFailed, Format("{} changed while it was being read.", name),
                   {"Run the query again."});
}

std::unexpected<Error> MakeColumnLimitError(std::string_view name) {
  return MakeError(code::kLimitExceeded, Format("{} has more than {} columns.", name, kMaxColumns),
                   {"Restrict a sheet with range, or read each JSON record as one column with "
                    "records = false."});
}

}  // namespace penstock::tabular
