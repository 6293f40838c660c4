#pragma once

#include <functional>
#include <string>
#include <vector>

#include "formats/tabular/rows.h"

namespace penstock::tabular {

// Has the same contract as `RowReader::Next`.
using ReadRowFunction = std::move_only_function<Result<bool>(Row& row)>;

// A compressed in-memory copy of parsed rows, for a format that is slow to parse a second time.
class RowCache {
 public:
  // The cache disables itself and frees its blocks if its size exceeds `max_bytes`.
  explicit RowCache(size_t max_bytes) : max_bytes_(max_bytes) {}

  void AddRow(const Row& row);
  // Returns false if the cache is disabled, in which case `CreateReader` must not be called.
  [[nodiscard]] bool Finish();

  size_t GetByteSize() const { return bytes_; }
  // Readers may run concurrently on any number of threads. The cache must outlive them.
  ReadRowFunction CreateReader() const;

 private:
  void CloseBlock();
  void DisableCache();

  size_t max_bytes_;
  size_t bytes_ = 0;
  size_t uncompressed_bytes_ = 0;
  bool is_disabled_ = false;
  std::vector<std::string> blocks_;
  std::string open_block_;
};

}  // namespace penstock::tabular
