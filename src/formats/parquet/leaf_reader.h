#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/handle.h"

// The interface of the module that links libparquet.
namespace penstock::parquet_files {

// Consecutive entries of a leaf. An entry is a value, or a NULL or an empty list at some level.
struct LeafBatch {
  std::vector<int16_t> repetition_levels;  // One level per entry; level 0 begins a row.
  std::vector<uint8_t> has_value;          // One flag per entry.
  // The values, in Parquet's plain encoding without length prefixes. Valid until the next read.
  std::vector<std::string_view> values;
};

// Reads the physical values of one leaf of one file. Use from one thread at a time.
class LeafReader {
 public:
  virtual ~LeafReader() = default;

  virtual std::vector<int64_t> GetRowGroupSizes() const = 0;
  virtual Result<> OpenRowGroup(size_t row_group_index) = 0;
  // Refills `batch` from the open row group. It has no entries at the end of that row group.
  virtual Result<> ReadBatch(LeafBatch& batch) = 0;
};

// Loads the module on first use. Errors name the file as `path`.
Result<std::unique_ptr<LeafReader>> OpenLeafReader(Fd file, const std::string& path,
                                                   size_t leaf_index);

}  // namespace penstock::parquet_files

// The module's exported entry point.
extern "C" [[gnu::visibility("default")]] void PenstockOpenLeafReader(
    penstock::Fd& file, const std::string& path, size_t leaf_index,
    penstock::Result<std::unique_ptr<penstock::parquet_files::LeafReader>>& reader);
