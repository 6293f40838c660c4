#pragma once

#include "columnar/type.h"

namespace penstock {

// Returns the type that stores `type` losslessly in Parquet. By default DuckDB writes a HUGEINT as
// a double, and truncates an interval to milliseconds.
inline Type GetLosslessParquetType(Type type, const Type& hugeint_type) {
  if (type.id == TypeId::kInt128) return hugeint_type;
  if (type.id == TypeId::kInterval) return {TypeId::kText};
  for (Type& child : type.children) child = GetLosslessParquetType(child, hugeint_type);
  return type;
}

}  // namespace penstock
