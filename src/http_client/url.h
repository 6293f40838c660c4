#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"

namespace penstock::http_client {

using KeyValuePairs = std::vector<std::pair<std::string, std::string>>;

struct Origin {
  std::string
      text;  // "https://host:443", in lower case. It has no path or query, so it is safe to log.
  bool is_https = false;
  bool is_loopback = false;
};

// Fails unless `url` is http or https with no user or password. The error does not quote it.
Result<Origin> ParseOrigin(const std::string& url);

// Like `ParseOrigin`, but rejects plain http unless the host is a loopback address.
Result<Origin> ParseSecureOrigin(const std::string& url);

// Returns "a=1&b=2", for a query string or a form body.
std::string EncodeQueryString(const KeyValuePairs& pairs);
std::string AppendQueryString(std::string url, const KeyValuePairs& query);

// Truncates each URL in `text` to its origin, because a path or a query may contain a signature.
std::string RedactUrls(std::string_view text);

}  // namespace penstock::http_client
