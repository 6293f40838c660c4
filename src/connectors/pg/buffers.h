#pragma once

#include <libpq-fe.h>

#include <cstddef>

// libpq has no message size limit and no function that reports its buffer sizes, and
// `PQsetChunkedRowsMode` fails once a result has begun. These functions therefore access `PGconn`
// through the internal header of the libpq release that ships with the program.
namespace penstock::connectors::pg {

// Returns the declared length of the partly received message, or 0 if its header is incomplete.
size_t GetPendingMessageBytes(const PGconn* connection);

// Returns the allocated size of the input and output buffers, which libpq never shrinks.
size_t GetBufferBytes(const PGconn* connection);

// In chunked mode, ends the current chunk after `chunk_rows` rows, or with its next row if it
// already holds `max_chunk_bytes`.
void LimitChunk(PGconn* connection, int chunk_rows, size_t max_chunk_bytes);

}  // namespace penstock::connectors::pg
