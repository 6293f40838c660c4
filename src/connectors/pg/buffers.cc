#include "connectors/pg/buffers.h"

#include <arpa/inet.h>

#include <cstring>

extern "C" {
#include <postgres_fe.h>

// libpq-int.h must be included after postgres_fe.h.
#include <libpq-int.h>
}

namespace penstock::connectors::pg {

size_t GetPendingMessageBytes(const PGconn* connection) {
  // A message is a type byte, a big-endian length and the body.
  uint32_t length = 0;
  if (connection->inEnd - connection->inStart <= static_cast<int>(sizeof length)) return 0;
  std::memcpy(&length, connection->inBuffer + connection->inStart + 1, sizeof length);
  return ntohl(length);
}

size_t GetBufferBytes(const PGconn* connection) {
  return static_cast<size_t>(connection->inBufSize) + connection->outBufSize;
}

void LimitChunk(PGconn* connection, int chunk_rows, size_t max_chunk_bytes) {
  if (!connection->partialResMode) return;
  const size_t chunk_bytes =
      PQresultMemorySize(connection->result) + GetPendingMessageBytes(connection);
  connection->maxChunkSize = chunk_bytes < max_chunk_bytes ? chunk_rows : 1;
}

}  // namespace penstock::connectors::pg
