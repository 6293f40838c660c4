#include "http_client/url.h"

#include <curl/curl.h>

#include <algorithm>

#include "base/format.h"
#include "base/handle.h"
#include "base/text.h"
#include "net/tcp.h"

namespace penstock::http_client {
namespace {

std::string GetUrlPart(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, CURLU_DEFAULT_PORT) != CURLUE_OK) return {};
  const Handle<char, curl_free> text_owner(text);
  return ToLower(text);
}

// libcurl returns an IPv6 address in brackets, and always resolves "localhost" to loopback.
bool IsLoopbackHost(const std::string& host) {
  return net::IsLoopback(host.starts_with('[') ? host.substr(1, host.size() - 2) : host);
}

}  // namespace

Result<Origin> ParseOrigin(const std::string& url) {
  // Uses the parser that libcurl uses for the request, so that both extract the same host.
  const Handle<CURLU, curl_url_cleanup> url_handle(curl_url());
  const CURLUcode status =
      curl_url_set(url_handle.get(), CURLUPART_URL, url.c_str(), CURLU_DISALLOW_USER);
  if (status != CURLUE_OK) {
    return MakeError(code::kInvalidSettings,
                     Format("An endpoint is not a valid URL: {}.", curl_url_strerror(status)),
                     {"Write endpoints as https://host[:port][/path], with no user or password."});
  }
  const std::string scheme = GetUrlPart(url_handle.get(), CURLUPART_SCHEME);
  if (scheme != "https" && scheme != "http") {
    return MakeError(code::kInvalidSettings, "An endpoint URL does not begin with https://.");
  }
  const std::string host = GetUrlPart(url_handle.get(), CURLUPART_HOST);
  return Origin{
      .text = Format("{}://{}:{}", scheme, host, GetUrlPart(url_handle.get(), CURLUPART_PORT)),
      .is_https = scheme == "https",
      .is_loopback = IsLoopbackHost(host)};
}

Result<Origin> ParseSecureOrigin(const std::string& url) {
  Origin origin = TRY(ParseOrigin(url));
  if (!origin.is_https && !origin.is_loopback) {
    return MakeError(code::kInvalidSettings,
                     Format("{} is not encrypted, so nothing was sent to it.", origin.text),
                     {"Use an https:// address. Plain http is allowed on loopback only."});
  }
  return origin;
}

std::string EncodeQueryString(const KeyValuePairs& pairs) {
  std::string text;
  for (const auto& [name, value] : pairs) {
    if (!text.empty()) text += '&';
    text += PercentEncode(name, "$") + '=' + PercentEncode(value);
  }
  return text;
}

std::string AppendQueryString(std::string url, const KeyValuePairs& query) {
  if (query.empty()) return url;
  url += url.contains('?') ? '&' : '?';
  return url + EncodeQueryString(query);
}

std::string RedactUrls(std::string_view text) {
  std::string out;
  for (size_t offset = text.find("://"); offset != std::string_view::npos;
       offset = text.find("://")) {
    const size_t end = std::min(text.find_first_of(" \t\r\n\"<>", offset), text.size());
    out += text.substr(0, std::min(text.find_first_of("/?#", offset + 3), end));
    text.remove_prefix(end);
  }
  return out.append(text);
}

}  // namespace penstock::http_client
