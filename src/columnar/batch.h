#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "columnar/column.h"

namespace penstock {

// Appends a value to `out` in the text format of its source.
using ValueFormatter = void (*)(const Column& column, size_t row, std::string& out);

struct Field {
  std::string name;  // The source's column name. The sink makes names unique.
  Column column;
  // Used if the column is widened to text. If null, `AppendPlainText` is used.
  ValueFormatter formatter = nullptr;
};

// A group of result rows in columnar layout.
//
// When a value does not fit its column's type, the source widens the column (columnar/convert.h)
// and keeps the wider type for later batches. The last batch therefore has the result's types, and
// the sink converts the earlier rows.
struct Batch {
  static constexpr size_t kTargetRows = 8192;
  static constexpr size_t kTargetBytes = 4 << 20;

  std::vector<Field> fields;

  size_t row_count() const { return fields.empty() ? 0 : fields.front().column.size(); }
  size_t GetByteSize() const;
  // Returns a batch with the same fields and no rows.
  Batch CloneEmpty() const;
  // Removes the rows, and keeps the fields and their capacity.
  void Clear();
};

// Receives a query's rows. Used from one thread at a time.
class BatchSink {
 public:
  virtual ~BatchSink() = default;

  // Consumes the rows, and leaves `batch` empty with the same fields. A source calls this at least
  // once, so that an empty result has columns, and stops at the first error.
  [[nodiscard]] virtual Result<> Write(Batch& batch) = 0;
};

}  // namespace penstock
