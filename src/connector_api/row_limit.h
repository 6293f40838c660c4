#pragma once

#include <cstddef>

#include "connector_api/database.h"

// Bounds the memory use of client libraries that buffer each complete row of a server's reply.
namespace penstock {

// The maximum size of one row from a source, in bytes on the wire.
inline constexpr size_t kMaxRowBytes = 256 << 20;
// The maximum row size for a request with a `row_limit`, whose entire result is held in memory.
inline constexpr size_t kMaxLimitedRowBytes = 64 << 20;
// A session whose network buffer exceeds this size is closed instead of returned to the pool.
inline constexpr size_t kMaxIdleBufferBytes = 2 << 20;

size_t GetMaxRowBytes(const QueryRequest& request);

// Returns the `limit_exceeded` error for a row of more than `max_row_bytes`.
[[nodiscard]] std::unexpected<Error> MakeOversizedRowError(size_t max_row_bytes);

}  // namespace penstock
