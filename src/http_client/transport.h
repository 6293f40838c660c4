#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/context.h"
#include "base/json.h"
#include "http_client/url.h"
#include "net/tls.h"

namespace penstock::http_client {

struct Response {
  int status = 0;
  std::map<std::string, std::string, std::less<>> headers;  // Names are in lower case.
  std::string body;

  bool ok() const { return status >= 200 && status < 300; }
  // Returns an empty string if the header is absent.
  std::string GetHeader(std::string_view lowercase_name) const;
  // Returns null if the body is not JSON. Intended for error responses, which may have any format.
  Json ParseJsonOrNull() const;
};

// Receives each chunk of a 2xx response body, without content decoding. Returning false stops the
// transfer.
using BodySink = std::function<Result<bool>(const Response& response_head, std::string_view bytes)>;

struct TransportOptions {
  net::TlsOptions tls;  // For https. If `ca_file` is empty, the system CA bundle is used.
  std::string
      connect_to;  // "address:port" to connect to instead of the URL's host, such as a tunnel.
  // For AWS's Signature Version 4: "aws:amz:<region>:<service>", and "<key id>:<secret>".
  std::string aws_scope;
  std::string aws_key;
};

// The parameters of a single attempt of an HTTP request.
struct AttemptRequest {
  std::string method;
  std::string url;
  KeyValuePairs headers;
  std::string_view body;
  size_t max_bytes = 0;  // The limit on a buffered response body, after decompression.
  BodySink sink;
};

// A libcurl handle, which keeps its connections alive. It follows no redirect and reads no .netrc.
// Use from one thread at a time.
class Transport {
 public:
  explicit Transport(TransportOptions options);
  ~Transport();

  // Returns the response for any HTTP status. A network failure is `unreachable`, and is
  // `retryable` if no bytes were sent.
  Result<Response> SendRequest(const AttemptRequest& request, const Origin& origin,
                               const Context& context);

 private:
  struct Handles;

  TransportOptions options_;
  std::unique_ptr<Handles> handles_;
};

inline constexpr std::string_view kTlsFailed = "tls_failed";

}  // namespace penstock::http_client
