#pragma once

#include <string>
#include <vector>

#include "results/result_schema.h"

namespace penstock {

// Buffers a small result in memory. The caller limits the row count.
class TableBuffer final : public BatchSink {
 public:
  // `Write` fails with `limit_exceeded` once the rows exceed `max_bytes`.
  explicit TableBuffer(size_t max_bytes = 256 << 20) : max_bytes_(max_bytes) {}

  Result<> Write(Batch& batch) override;

  // Converts every batch to the final types that a relation would have. Call after the last
  // `Write`.
  Result<ResultSchema> FinalizeSchema();

  std::vector<Batch>& batches() { return batches_; }
  size_t row_count() const { return row_count_; }
  size_t byte_count() const { return byte_count_; }

 private:
  size_t max_bytes_;
  ResultSchemaBuilder schema_builder_;
  std::vector<Batch> batches_;
  size_t row_count_ = 0;
  size_t byte_count_ = 0;
};

}  // namespace penstock
