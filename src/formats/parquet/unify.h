#pragma once

#include <string>
#include <vector>

#include "formats/parquet/common_type.h"

namespace penstock::parquet_files {

// The SQL function (path, leaf index, row index, list indexes...) that returns one value of a leaf
// as AppendValueText prints it.
inline constexpr const char* kValueFunction = "penstock_parquet_value";

// A field, and the SQL expression for the value that DuckDB's reader gives it.
struct FieldExpression {
  FieldSource source;
  std::string sql;
  // The number of lambdas around `sql`, one for each list or map.
  size_t depth = 0;
};

struct UnifiedColumn {
  // For each input, SQL for its exact values. UNION ALL gives them one type without a lossy cast.
  std::vector<std::string> expressions;
  std::vector<std::string> warnings;
};

// `inputs` are one column in each schema that has it. The expressions may refer to DuckDB's virtual
// columns `filename` and `file_row_number`.
Result<UnifiedColumn> UnifyColumn(const std::vector<FieldExpression>& inputs,
                                  const GetProfile& get_profile);

}  // namespace penstock::parquet_files
