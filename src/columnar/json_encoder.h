#pragma once

#include <span>
#include <string>

#include "columnar/batch.h"

// The JSON encoder for all result values. Its output is lossless even for a parser that reads
// numbers as doubles.
namespace penstock {

void AppendJsonValue(const Column& column, size_t row, std::string& out);

// Appends the value without JSON quoting or escaping, for a CSV cell. Appends nothing for NULL.
void AppendCellText(const Column& column, size_t row, std::string& out);

// Builds a JSON array of records, truncated at a row boundary by `max_rows` and `max_bytes`.
class RecordEncoder {
 public:
  RecordEncoder(std::span<const std::string> names, size_t max_rows, size_t max_bytes);

  // Adds the rows of `batch` in order. Returns false once a limit has excluded a row; later rows
  // are then ignored.
  bool Add(const Batch& batch);

  size_t row_count() const { return row_count_; }
  bool is_byte_limit_reached() const { return is_byte_limit_reached_; }
  std::string Finish() &&;

 private:
  std::vector<std::string> keys_;
  size_t max_rows_;
  size_t max_bytes_;
  size_t row_count_ = 0;
  bool is_byte_limit_reached_ = false;
  std::string out_ = "[";
};

}  // namespace penstock
