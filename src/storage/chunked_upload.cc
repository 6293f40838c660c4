#include "storage/chunked_upload.h"

#include <algorithm>

#include "base/format.h"
#include "storage/transfer.h"

namespace penstock {
namespace {

using http_client::Client;
using http_client::Request;
using http_client::Response;

constexpr int kMaxFailuresWithoutProgress = 6;
constexpr int kMaxSessions = 3;

Result<Request> BuildChunkRequest(const ChunkedUpload& upload, int fd, uint64_t offset,
                                  uint64_t size) {
  const size_t length = std::min<uint64_t>(upload.chunk_bytes, size - offset);
  const std::string range = length == 0 ? "*" : Format("{}-{}", offset, offset + length - 1);
  std::string body;
  TRY(ReadAt(fd, offset, length, body));
  return Request{.method = "PUT",
                 .headers = {{"Content-Range", Format("bytes {}/{}", range, size)}},
                 .body = std::move(body),
                 .content_type = "application/octet-stream",
                 .is_idempotent = false};
}

// Sends chunks to the session at `url`, and returns the last response regardless of its status.
Result<Response> SendChunks(Client& client, const ChunkedUpload& upload, const std::string& url,
                            int fd, uint64_t size, const Context& context) {
  uint64_t offset = 0;
  uint64_t max_offset = 0;
  bool needs_status = false;
  for (int failure_count = 0;;) {
    Request request =
        needs_status ? upload.status_request : TRY(BuildChunkRequest(upload, fd, offset, size));
    request.url = url;
    request.is_signed_url = upload.is_signed_url;
    Result<Response> response = client.SendRequest(request, context);

    if (const auto next_offset = response ? upload.parse_next_offset(*response) : std::nullopt) {
      if (*next_offset > max_offset) failure_count = 0;
      const bool is_stalled = !needs_status && *next_offset <= max_offset &&
                              ++failure_count == kMaxFailuresWithoutProgress;
      if (*next_offset > size || is_stalled) {
        return http_client::MakeBadReplyError(
            "The server",
            Format(
                "does not store the uploaded chunks: it reports offset {} for a file of {} bytes",
                *next_offset, size));
      }
      offset = *next_offset;
      max_offset = std::max(max_offset, offset);
      needs_status = false;
      context.ReportProgress({.completed_count = offset, .total_count = size, .unit = "bytes"});
      continue;
    }
    // Status 416 means that the server already has part of the chunk.
    const bool is_transient =
        response ? http_client::IsTransientStatus(*response) || response->status == 416
                 : response.error().code == code::kUnreachable;
    if (!is_transient || needs_status || ++failure_count >= kMaxFailuresWithoutProgress)
      return response;
    TRY(http_client::SleepWithBackoff(failure_count, context));
    needs_status = true;
  }
}

}  // namespace

Result<Response> UploadInChunks(Client& client, const ChunkedUpload& upload, int fd, uint64_t size,
                                const Context& context) {
  for (int session_count = 1;; ++session_count) {
    const std::string url = TRY(upload.create_session());
    Result<Response> response = SendChunks(client, upload, url, fd, size, context);
    if (response && response->ok()) return response;
    if (response && response->status == 404) {
      if (session_count < kMaxSessions) continue;
      return http_client::MakeBadReplyError(
          "The server", Format("lost the upload session {} times (status 404)", kMaxSessions));
    }
    std::ignore =
        client.SendRequest({.method = "DELETE", .url = url, .is_signed_url = upload.is_signed_url},
                           http_client::MakeCleanupContext());
    return response ? client.MakeHttpError(*response) : std::move(response);
  }
}

}  // namespace penstock
