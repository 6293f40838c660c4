#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// The interface of the module that links libarrow, which is too slow to load at every start.
namespace penstock::connectors::snowflake {

// A view of one Arrow array that has passed full validation: its buffers cover its rows, its
// offsets are ordered and in range, and its strings are UTF-8.
struct ArrowArrayView {
  enum class Encoding {
    kUnsupported,
    kBoolean,
    kInteger,  // Signed, of `width` bytes. Also date32 and decimal128.
    kFloat,    // Of `width` bytes.
    kString,
    kBinary,
    kList,
    kFixedSizeList,  // Of `width` elements, at least one.
    kMap,            // One child: a struct of the key and the value.
    kStruct,         // At least one child.
  };

  Encoding encoding = Encoding::kUnsupported;
  size_t width = 0;
  std::string name;
  std::string arrow_type;    // For error messages.
  std::string logical_type;  // The field's `logicalType` metadata, or empty.
  std::string scale;         // The field's `scale` metadata, or empty.

  const char* validity = nullptr;  // One bit for each row. Null if no row is NULL.
  const char* offsets = nullptr;   // int32_t, for kString, kBinary, kList and kMap.
  const char* values = nullptr;
  std::vector<ArrowArrayView> children;
};

// The views are valid only during the call. Returning false ends the stream early.
using RecordBatchVisitor =
    std::function<Result<bool>(std::span<const ArrowArrayView> columns, size_t row_count)>;

}  // namespace penstock::connectors::snowflake

// Calls `visit` with each record batch of the Arrow IPC `stream`, allocating at most `max_bytes` at
// a time. `outcome` receives an error of `visit`, and `parse_error` the defect of a malformed
// stream.
extern "C" [[gnu::visibility("default")]] void PenstockReadArrowStream(
    std::string_view stream, size_t max_bytes,
    const penstock::connectors::snowflake::RecordBatchVisitor& visit, penstock::Result<>& outcome,
    std::string& parse_error);
