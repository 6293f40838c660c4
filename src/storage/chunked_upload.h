#pragma once

#include <functional>
#include <optional>
#include <string>

#include "http_client/client.h"

namespace penstock {

// A resumable upload session that receives a file sequentially, in PUTs with Content-Range.
struct ChunkedUpload {
  std::function<Result<std::string>()> create_session;  // Starts a session, and returns its URL.
  bool is_signed_url = false;
  size_t chunk_bytes = 0;
  http_client::Request
      status_request;  // Queries the upload's progress. Its `url` is set for each session.
  // Returns the offset to resume from, or nullopt unless the response reports an incomplete upload.
  std::optional<uint64_t> (*parse_next_offset)(const http_client::Response&) = nullptr;
};

// Uploads `size` bytes of `fd` and returns the final response. After an interruption, resumes from
// the offset that the server reports, or in a new session if the old one has expired. Deletes the
// session of a failed upload.
Result<http_client::Response> UploadInChunks(http_client::Client& client,
                                             const ChunkedUpload& upload, int fd, uint64_t size,
                                             const Context& context);

}  // namespace penstock
