#pragma once

#include <optional>

#include "duckdb_adapter/database.h"

// Conversion between batches and DuckDB data chunks.
namespace penstock::duck {

// `kNull` and `kNumeric` map to VARCHAR.
LogicalType ToLogicalType(const Type& type);

enum class StringOwnership {
  kCopy,
  kBorrow,  // The chunk points into the batch, which must outlive every use of it.
};

// Fills `chunk` with the rows of `batch` from `first_row` on, up to the chunk's capacity, and
// returns the row count. The chunk's types must come from `ToLogicalType`, except that a HUGEINT or
// INTERVAL vector may be VARCHAR; it then receives text that DuckDB casts back losslessly.
size_t FillChunk(duckdb_data_chunk chunk, const Batch& batch, size_t first_row,
                 StringOwnership string_ownership = StringOwnership::kCopy);
// Like `FillChunk`, for `row_count` rows of one column.
void FillVector(duckdb_vector vector, const Column& column, size_t first_row, size_t row_count,
                StringOwnership string_ownership = StringOwnership::kCopy);

struct MappedType {
  Type type;
  bool needs_cast = false;         // DuckDB has to cast the values to `type` before they are read.
  std::string text_fallback_type;  // The name of a contained type that is mapped to text, or empty.
};
MappedType MapLogicalType(duckdb_logical_type type);

// Returns an empty batch with the columns of `rows`, mapped by `MapLogicalType`.
Batch MakeEmptyBatch(const QueryResult& rows);

// Limits `QueryResult::Stream` on `connection` to about one chunk of read-ahead.
Result<> LimitReadAhead(duckdb_connection connection);

// Converts a query result to batches of bounded size.
class BatchReader {
 public:
  explicit BatchReader(QueryResult rows, uint64_t max_rows = UINT64_MAX)
      : rows_(std::move(rows)), remaining_rows_(max_rows) {}

  // Appends rows to `batch` until it is full. Its types must come from `MapLogicalType`, or be the
  // ones passed to `ToLogicalType`. Returns false when the result is exhausted.
  Result<bool> Fill(Batch& batch);

  // Writes every row to `sink`, in batches with the fields of `batch`. Writes at least one batch.
  Result<> Drain(Batch batch, BatchSink& sink);

 private:
  QueryResult rows_;
  uint64_t remaining_rows_;
  Chunk chunk_;
  size_t chunk_row_count_ = 0;
  size_t next_row_ = 0;
};

}  // namespace penstock::duck
