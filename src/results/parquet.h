#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/files.h"
#include "columnar/batch.h"

namespace penstock {

// Describes how one file stores its columns so that every value round-trips through Parquet.
struct ParquetEncoding {
  std::vector<Type> types;
  // HUGEINT is written as DECIMAL(38,0), or as text if a value has more than 38 digits.
  bool has_wide_integers = false;
  // DuckDB's dictionary encoding treats -0.0 as 0.0, so it is disabled for a file that has -0.0.
  bool has_negative_zero = false;

  bool operator==(const ParquetEncoding&) const = default;

  // Sets `types` from `batch`, and sets the flags that its values require.
  void Update(const Batch& batch);

  // Returns the select list that casts the stored columns to `output_types`.
  std::string BuildProjection(const std::vector<std::string>& names,
                              const std::vector<Type>& output_types) const;
};

// Returns the file name of the result part with the zero-based `index`.
std::string GetPartFileName(size_t index);

// Returns the query that reads the first `part_count` files in `directory`, in order.
std::string BuildPartsQuery(std::string_view projection, const fs::path& directory,
                            size_t part_count);

// Returns the next batch, or null after the last. The batch is valid until the next call.
using BatchSource = std::function<Result<const Batch*>()>;

// Reads and writes result files through an embedded DuckDB that starts on first use, has no worker
// threads and never runs agent SQL. Thread-safe.
class ParquetIo {
 public:
  ParquetIo();
  ~ParquetIo();

  Result<> Write(const fs::path& file, const std::vector<std::string>& names,
                 const ParquetEncoding& encoding, const BatchSource& next_batch);

  // Returns a function that yields the rows of `sql` in batches with the fields of `schema`, or
  // with the query's fields if `schema` has none. The caller may modify the batches.
  Result<std::function<Result<Batch*>()>> Read(const std::string& sql, Batch schema = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace penstock
