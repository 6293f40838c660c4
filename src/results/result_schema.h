#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/json.h"
#include "columnar/convert.h"

namespace penstock {

// The final column names and types of a result, known after the last row.
struct ResultSchema {
  std::vector<std::string> names;  // Contains no duplicates.
  std::vector<Type> types;
  std::vector<std::string> warnings;

  Json ToJson() const;  // Returns [{name, type}].
};

std::vector<Type> GetColumnTypes(const Batch& batch);

// Swaps the columns of `source` and `destination`, which must have the same fields and no rows, so
// that `source` reuses its buffers. The `Field` objects do not move, because a connector may hold
// references to them.
void SwapRows(Batch& source, Batch& destination);

// Derives a `ResultSchema` from a result's batches.
class ResultSchemaBuilder {
 public:
  // Records the types of `batch` as the result's current types.
  Result<> AddBatch(const Batch& batch);

  const std::vector<std::string>& names() const { return schema_.names; }
  const std::vector<Type>& types() const { return schema_.types; }

  // Converts an earlier batch to `types()`, after the last `AddBatch`. If a value does not fit,
  // widens `types()` and returns false; every batch must then be converted again.
  bool UnifyBatch(Batch& batch);

  // Returns the schema with `kNumeric` and `kNull` resolved. Every batch must already have
  // `types()`.
  Result<ResultSchema> FinalizeSchema() const;

 private:
  // A column index, followed by the child index at each nesting level.
  using ColumnPath = std::vector<size_t>;

  void UpdateNumericRanges(const Column& column, ColumnPath& path);
  void FinalizeType(Type& type, ColumnPath& path, bool& has_text_fallback) const;

  ResultSchema schema_;
  std::map<ColumnPath, NumericRange> ranges_;
};

}  // namespace penstock
