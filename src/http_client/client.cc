#include "http_client/client.h"

#include <curl/curl.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/format.h"
#include "base/random.h"
#include "base/text.h"
#include "crypto/digest.h"

namespace penstock::http_client {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr int kMaxAttempts = 6;
// A failure to connect is more often a configuration error than a transient fault.
constexpr int kMaxConnectAttempts = 3;
constexpr int kMaxRedirects = 5;
constexpr seconds kMaxRetryAfter(120);
constexpr size_t kMaxMessageBytes = 2000;

// Retry-After is either a number of seconds, which may be fractional, or an HTTP date.
std::optional<milliseconds> ParseRetryAfter(const Response& response) {
  const std::string text = response.GetHeader("retry-after");
  std::optional<double> delay = ParseNumber<double>(text);
  if (const time_t retry_time = delay ? -1 : curl_getdate(text.c_str(), nullptr); retry_time >= 0) {
    delay = static_cast<double>(retry_time) - static_cast<double>(GetUnixMillis()) / 1000;
  }
  if (!delay || !(*delay >= 0)) return std::nullopt;
  return milliseconds(static_cast<int64_t>(std::min(*delay, 1e9) * 1000));
}

// Finds the message in the error bodies of Google, Microsoft, Salesforce, Snowflake and OAuth.
std::string ExtractErrorMessage(const Response& response) {
  const Json body = response.ParseJsonOrNull();
  const Json& error_object = body.is_array() && !body.empty() ? body.front() : body;
  for (const std::string& message :
       {GetString(GetMember(error_object, "error"), "message"),
        GetString(error_object, "error_description"), GetString(error_object, "message"),
        GetString(error_object, "error")}) {
    if (!message.empty()) return message;
  }
  return response.GetHeader("content-type").starts_with("text/plain") ? response.body : "";
}

std::string_view MapStatusToErrorCode(int status) {
  if (status == 401) return code::kAuthFailed;
  if (status == 403) return code::kForbidden;
  if (status == 404) return code::kNotFound;
  if (status == 429) return kRateLimited;
  if (status >= 500) return code::kUnreachable;
  return status >= 400 ? code::kQueryFailed : kBadReply;
}

bool IsRedirect(int status) {
  return status == 301 || status == 302 || status == 303 || status == 307 || status == 308;
}

}  // namespace

// The state of a download, which persists across attempts.
struct Client::DownloadState {
  int fd;
  uint64_t expected_size;
  std::optional<uint64_t> max_bytes;
  const Context& context;
  uint64_t written_bytes = 0;
  std::string etag;
  bool has_attempt_started = false;

  void PrepareAttempt(AttemptRequest& attempt_request) {
    has_attempt_started = false;
    // Only a strong ETag guarantees that the remaining bytes belong to the same version of the
    // file.
    if (written_bytes > 0 && etag.starts_with('"')) {
      attempt_request.headers.emplace_back("Range", Format("bytes={}-", written_bytes));
      attempt_request.headers.emplace_back("If-Range", etag);
    }
    attempt_request.sink = [this](const Response& response_head, std::string_view bytes) {
      return Write(response_head, bytes);
    };
  }

  Result<> BeginAttempt(const Response& response_head) {
    if (std::exchange(has_attempt_started, true)) return {};
    if (response_head.status == 206) {
      if (response_head.GetHeader("content-range").starts_with(Format("bytes {}-", written_bytes)))
        return {};
      return MakeBadReplyError(
          "The server",
          Format("resumed a download at the wrong offset; expected byte {}", written_bytes));
    }
    written_bytes = 0;
    etag = response_head.GetHeader("etag");
    if (ftruncate(fd, 0) != 0 || lseek(fd, 0, SEEK_SET) != 0)
      return MakeErrnoError("Cannot truncate the download file");
    return {};
  }

  Result<bool> Write(const Response& response_head, std::string_view bytes) {
    TRY(BeginAttempt(response_head));
    TRY(WriteAll(fd, bytes));
    written_bytes += bytes.size();
    context.ReportProgress(
        {.completed_count = written_bytes, .total_count = expected_size, .unit = "bytes"});
    return !max_bytes || written_bytes < *max_bytes;
  }
};

std::unexpected<Error> MakeBadReplyError(std::string_view service, std::string_view description) {
  return MakeError(kBadReply, Format("{} {}.", service, description),
                   {"Try again. If the error repeats, check the connection's endpoint settings."});
}

bool IsTransientStatus(const Response& response) {
  const int status = response.status;
  return status == 429 || status == 500 || (status >= 502 && status <= 504);
}

std::string GetGoogleErrorReason(const Response& response) {
  const Json body = response.ParseJsonOrNull();
  const Json& errors = GetMember(GetMember(body, "error"), "errors");
  return errors.empty() ? "" : GetString(errors.front(), "reason");
}

Result<> SleepWithBackoff(int failure_count, const Context& context) {
  const milliseconds half_delay(125 << std::clamp(failure_count - 1, 0, 6));
  const int jitter = static_cast<unsigned char>(GenerateRandomBytes(1).front());
  return Sleep(half_delay + half_delay * jitter / 128, context);
}

Result<> SleepBeforePoll(int poll_count, const Context& context) {
  return Sleep(milliseconds(std::min<int64_t>(int64_t{20} * poll_count * poll_count, 1000)),
               context);
}

Context MakeCleanupContext() { return Context().WithTimeout(seconds(5)); }

Result<> PaginationGuard::RecordPageToken(std::string_view service, std::string_view page_token) {
  if (seen_token_hashes_.insert(ComputeSha256(page_token)).second) return {};
  return MakeBadReplyError(service, "repeated a page marker, so pagination would not terminate");
}

Result<Origin> Client::ValidateSignedUrl(const std::string& url) const {
  Result<Origin> origin = ParseSecureOrigin(url);
  // A remote service must not direct a request to a loopback port of this machine.
  const bool is_local = ParseOrigin(service_.base_url).value_or(Origin()).is_loopback;
  if (origin && (is_local || !origin->is_loopback)) return origin;
  return MakeBadReplyError(
      service_.name,
      "returned a link that is not safe to follow: it must be an https URL of a remote host");
}

Result<Origin> Client::AuthorizeRequest(AttemptRequest& attempt_request, const Token& token) const {
  std::string_view base_url = service_.base_url.empty() ? token.instance_url : service_.base_url;
  if (attempt_request.url.starts_with('/') && base_url.ends_with('/')) base_url.remove_suffix(1);
  if (!attempt_request.url.starts_with("http")) attempt_request.url.insert(0, base_url);

  const bool allows_plain_http = service_.allow_plain_http && !service_.credential;
  Origin base_origin =
      TRY((allows_plain_http ? ParseOrigin : ParseSecureOrigin)(std::string(base_url)));
  if (const Origin origin = TRY(ParseOrigin(attempt_request.url));
      origin.text != base_origin.text) {
    return MakeBadReplyError(service_.name,
                             Format("returned a link to {}, which is not its own origin {}, so the "
                                    "link was not followed",
                                    origin.text, base_origin.text));
  }
  attempt_request.headers.insert(attempt_request.headers.end(), service_.headers.begin(),
                                 service_.headers.end());
  if (!token.value.empty()) {
    attempt_request.headers.emplace_back("Authorization", token.scheme + " " + token.value);
  }
  return base_origin;
}

Result<Response> Client::SendOnce(const Request& request, const Token& token, bool is_retry,
                                  DownloadState* download, const Context& context) {
  AttemptRequest attempt_request{.method = request.method,
                                 .url = AppendQueryString(request.url, request.query),
                                 .headers = request.headers,
                                 .body = request.body,
                                 .max_bytes = request.max_bytes};
  if (is_retry) attempt_request.url = AppendQueryString(attempt_request.url, request.retry_query);
  if (request.method != "GET" && request.method != "DELETE") {
    attempt_request.headers.emplace_back("Content-Type", request.content_type);
  }
  const Origin origin = TRY(request.is_signed_url ? ValidateSignedUrl(attempt_request.url)
                                                  : AuthorizeRequest(attempt_request, token));
  if (download) download->PrepareAttempt(attempt_request);

  MutexLock lock(mutex_);
  if (idle_transports_.empty())
    idle_transports_.push_back(std::make_unique<Transport>(service_.transport_options));
  std::unique_ptr<Transport> transport = std::move(idle_transports_.back());
  idle_transports_.pop_back();
  lock.Unlock();
  Result<Response> response = transport->SendRequest(attempt_request, origin, context);
  lock.Lock();
  idle_transports_.push_back(std::move(transport));
  lock.Unlock();

  // Some services echo a rejected token in the response body.
  if (response && !response->ok() && token.value.size() >= 8) {
    response->body = ReplaceAll(response->body, token.value, "[hidden]");
  }
  return response;
}

Result<Response> Client::SendWithRetries(const Request& request, DownloadState* download,
                                         const Context& context) {
  Credential* credential = request.is_signed_url ? nullptr : service_.credential.get();
  bool has_renewed_token = false;
  for (int attempt = 1;; ++attempt) {
    const Token token = credential ? TRY(credential->GetToken(context)) : Token();
    Result<Response> response = SendOnce(request, token, attempt > 1, download, context);
    if (!response) {
      const bool is_unsent = std::exchange(response.error().retryable, false);
      if (response.error().code != code::kUnreachable || !(is_unsent || request.is_idempotent) ||
          attempt >= (is_unsent ? kMaxConnectAttempts : kMaxAttempts)) {
        return response;
      }
      TRY(SleepWithBackoff(attempt, context));
      continue;
    }
    if (response->status == 401 && credential && !std::exchange(has_renewed_token, true) &&
        credential->InvalidateToken(token)) {
      continue;
    }
    const bool was_rejected = response->status < 500 || response->status == 503;
    if (response->ok() || attempt >= kMaxAttempts || !(request.is_idempotent || was_rejected) ||
        !service_.is_transient(*response)) {
      return response;
    }
    const std::optional<milliseconds> delay = ParseRetryAfter(*response);
    if (delay && (*delay > kMaxRetryAfter || *delay >= context.GetRemainingTime())) return response;
    TRY(delay ? Sleep(*delay, context) : SleepWithBackoff(attempt, context));
  }
}

Result<Response> Client::SendRequest(const Request& request, const Context& context) {
  return SendWithRetries(request, nullptr, context);
}

Result<Response> Client::FetchResponse(const Request& request, const Context& context) {
  Response response = TRY(SendRequest(request, context));
  if (!response.ok()) return MakeHttpError(response);
  return response;
}

Result<Json> Client::ParseResponse(const Response& response) const {
  Result<Json> json = ParseJson(response.body, LongNumberMode::kKeepRaw);
  if (!json) return MakeBadReplyError(service_.name, "responded with " + json.error().message);
  return json;
}

Result<Json> Client::FetchJson(const Request& request, const Context& context) {
  const Response response = TRY(FetchResponse(request, context));
  return ParseResponse(response);
}

Result<> Client::ForEachPage(const Request& first_request, const PaginationOptions& pagination,
                             const std::function<Result<bool>(const Json& page)>& visitor,
                             const Context& context) {
  PaginationGuard guard;
  for (Request request = first_request;;) {
    const Json page = TRY(FetchJson(request, context));
    if (!TRY(visitor(page))) return {};
    const std::string page_token = GetString(page, pagination.token_field);
    if (page_token.empty()) return {};
    TRY(guard.RecordPageToken(service_.name, page_token));
    if (pagination.token_parameter.empty()) {
      request = {.url = page_token, .headers = first_request.headers};
    } else {
      request = first_request;
      request.query.emplace_back(pagination.token_parameter, page_token);
    }
  }
}

Result<uint64_t> Client::DownloadFile(Request request, int fd, uint64_t expected_size,
                                      std::optional<uint64_t> max_bytes, const Context& context) {
  DownloadState download{
      .fd = fd, .expected_size = expected_size, .max_bytes = max_bytes, .context = context};
  for (int redirect_count = 0; redirect_count <= kMaxRedirects; ++redirect_count) {
    const Response response = TRY(SendWithRetries(request, &download, context));
    if (response.ok()) {
      TRY(download.BeginAttempt(response));  // The sink is not called for an empty body.
      return download.written_bytes;
    }
    if (!IsRedirect(response.status)) return MakeHttpError(response);
    request = {.url = response.GetHeader("location"), .is_signed_url = true};
  }
  return MakeBadReplyError(
      service_.name,
      Format("redirected a download too many times; the limit is {}", kMaxRedirects));
}

std::unexpected<Error> Client::MakeHttpError(const Response& response) const {
  const std::string cause = RedactUrls(TrimWhitespace(ExtractErrorMessage(response)));
  auto failure =
      MakeError(MapStatusToErrorCode(response.status),
                Format("{} returned HTTP {}{}{}", service_.name, response.status,
                       cause.empty() ? "." : ": ", TruncateUtf8(cause, kMaxMessageBytes)));
  Error& error = failure.error();
  if (service_.refine_error) service_.refine_error(response, error);
  if (!error.next_actions.empty()) return failure;
  if (error.code == code::kAuthFailed) {
    error.next_actions = {"Ask the connection's owner to check its credential."};
  } else if (error.code == code::kForbidden) {
    error.next_actions = {
        "Ask the connection's owner to give its account access to this resource."};
  } else if (error.code == kRateLimited || error.code == code::kUnreachable) {
    const auto delay = ParseRetryAfter(response);
    error.next_actions = {
        delay ? Format("Try again in {} s.", std::chrono::ceil<seconds>(*delay).count())
              : "Try again later."};
  } else {
    error.next_actions = {"Check the request against the connection's SYNTAX.md."};
  }
  return failure;
}

}  // namespace penstock::http_client
