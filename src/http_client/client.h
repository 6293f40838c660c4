#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/mutex.h"
#include "http_client/credential.h"
#include "http_client/transport.h"

namespace penstock::http_client {

// The service still throttles the request after all retries, or its quota is exhausted.
inline constexpr std::string_view kRateLimited = "rate_limited";
// The service's response violates its protocol.
inline constexpr std::string_view kBadReply = "bad_reply";

std::unexpected<Error> MakeBadReplyError(std::string_view service, std::string_view description);

// Returns true for the statuses 429, 500, 502, 503 and 504.
bool IsTransientStatus(const Response& response);

// Returns the `reason` of a Google API error response, or an empty string.
std::string GetGoogleErrorReason(const Response& response);

// The configuration of one HTTP API.
struct ServiceConfig {
  std::string name;      // The name in error messages, such as "BigQuery".
  std::string base_url;  // If empty, the token's `instance_url` is used.
  // May be null. The token is sent only to the origin of the base URL.
  std::shared_ptr<Credential> credential;
  KeyValuePairs headers;  // Sent only to the origin of the base URL, like the token.
  TransportOptions transport_options;
  // Allows a plain http base URL on a non-loopback host, but only if `credential` is null.
  bool allow_plain_http = false;
  bool (*is_transient)(const Response&) = IsTransientStatus;
  // Optional. Adjusts the `Error` that `MakeHttpError` builds from a failed response.
  void (*refine_error)(const Response&, Error&) = nullptr;
};

struct Request {
  std::string method = "GET";
  // A path that is appended to the base URL, or an absolute URL, such as a next-page link.
  std::string url;
  KeyValuePairs query;
  KeyValuePairs headers;
  std::string body;
  std::string content_type = "application/json";  // Applies to a non-empty `body`.
  // True for a pre-signed URL, which may have any origin and is sent without the token.
  bool is_signed_url = false;
  // If false, the request is retried only if it was not sent or the server rejected it unprocessed.
  bool is_idempotent = true;
  KeyValuePairs retry_query;
  size_t max_bytes = 64 << 20;
};

// Rejects a repeated page token, which would cause an infinite pagination loop.
class PaginationGuard {
 public:
  Result<> RecordPageToken(std::string_view service, std::string_view page_token);

 private:
  std::unordered_set<std::string> seen_token_hashes_;
};

struct PaginationOptions {
  std::string token_field;      // The response member with the page token, such as "nextPageToken".
  std::string token_parameter;  // The query parameter for the token. Empty if the token is a URL.
};

// An HTTP client for one service, with retries and token renewal. Errors contain no token and only
// the origin of a URL. Thread-safe: each concurrent request uses its own keep-alive connection.
class Client {
 public:
  explicit Client(ServiceConfig service) : service_(std::move(service)) {}

  // Returns the response of the last attempt, whatever its status.
  Result<Response> SendRequest(const Request& request, const Context& context);

  // Like `SendRequest`, but a status other than 2xx fails with the error of `MakeHttpError`.
  Result<Response> FetchResponse(const Request& request, const Context& context);

  // Like `FetchResponse`, but parses the body. Numbers that a double would change stay raw JSON.
  Result<Json> FetchJson(const Request& request, const Context& context);

  // Calls `visitor` with each page, including empty ones, until it returns false or a page has no
  // next-page token.
  Result<> ForEachPage(const Request& first_request, const PaginationOptions& pagination,
                       const std::function<Result<bool>(const Json& page)>& visitor,
                       const Context& context);

  // Streams the body into the empty, seekable `fd`, follows redirects, and returns the size. An
  // interrupted transfer is resumed if the server supports it. Stops after about `max_bytes`, if
  // set.
  Result<uint64_t> DownloadFile(Request request, int fd, uint64_t expected_size,
                                std::optional<uint64_t> max_bytes, const Context& context);

  // Returns an error with the service's message and the code `auth_failed` (401), `forbidden`
  // (403), `not_found` (404), `rate_limited` (429), `unreachable` (5xx) or `query_failed`.
  std::unexpected<Error> MakeHttpError(const Response& response) const;

  Result<Json> ParseResponse(const Response& response) const;

 private:
  struct DownloadState;

  Result<Response> SendWithRetries(const Request& request, DownloadState* download,
                                   const Context& context);
  Result<Response> SendOnce(const Request& request, const Token& token, bool is_retry,
                            DownloadState* download, const Context& context);
  Result<Origin> ValidateSignedUrl(const std::string& url) const;
  Result<Origin> AuthorizeRequest(AttemptRequest& attempt_request, const Token& token) const;

  const ServiceConfig service_;
  Mutex mutex_;
  std::vector<std::unique_ptr<Transport>> idle_transports_ GUARDED_BY(mutex_);
};

// Sleeps before attempt number `failure_count + 1`, with exponential backoff and jitter.
Result<> SleepWithBackoff(int failure_count, const Context& context);

// Sleeps between status polls of a running statement. The delay grows from 0 to one second.
Result<> SleepBeforePoll(int poll_count, const Context& context);

// Returns a context with a 5 s timeout, for a cancel request after the call's context has ended.
Context MakeCleanupContext();

}  // namespace penstock::http_client
