#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json.h"

namespace penstock {

// A request that has passed the server's Host and Origin checks.
struct WebRequest {
  using Receiver = std::function<Result<>(std::string_view bytes)>;

  std::string method;
  std::string path;                                         // Percent-decoded.
  std::string query;                                        // Not decoded, without the "?".
  std::map<std::string, std::string, std::less<>> headers;  // Keyed by lower-case name.
  std::string peer_address;
  int peer_port = 0;
  // Requested when the client disconnects or the server stops, also during a streamed response.
  std::stop_token stop;
  // Passes the body to the receiver in chunks. Call it at most once, before the handler returns.
  std::function<Result<>(const Receiver&)> receive;

  // Both return an empty string if the header or cookie is absent.
  std::string_view GetHeader(std::string_view lower_case_name) const;
  std::string GetCookie(std::string_view name) const;

  // Calls `receive`, and fails with `limit_exceeded` if the body exceeds `max_bytes`.
  Result<> ReceiveBody(uint64_t max_bytes, const Receiver& receiver) const;
  Result<std::string> ReadBody(size_t max_bytes) const;
};

struct WebResponse {
  // Returns false once the client has disconnected. Only one thread at a time may call it.
  using Writer = std::function<bool(std::string_view bytes)>;

  int status = 200;
  std::string content_type;
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
  // Replaces `body` if set. It runs after the handler has returned and the headers are sent, so it
  // must own its captures. Writes are not buffered. Returning false aborts the connection.
  std::function<bool(const Writer&)> stream;
  uint64_t stream_bytes = 0;  // The number of bytes that `stream` writes, or 0 if unknown.
};

using WebHandler = std::function<WebResponse(const WebRequest&)>;

WebResponse MakeJsonResponse(int status, const Json& body);

}  // namespace penstock
