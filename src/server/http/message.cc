#include "server/http/message.h"

#include "base/format.h"
#include "base/text.h"

namespace penstock {

std::string_view WebRequest::GetHeader(std::string_view lower_case_name) const {
  const auto header = headers.find(lower_case_name);
  return header == headers.end() ? std::string_view() : header->second;
}

std::string WebRequest::GetCookie(std::string_view name) const {
  const std::string prefix = std::string(name) + "=";
  for (const std::string& part : SplitString(GetHeader("cookie"), ';')) {
    const std::string_view cookie = TrimWhitespace(part);
    if (cookie.starts_with(prefix)) return std::string(cookie.substr(prefix.size()));
  }
  return {};
}

Result<> WebRequest::ReceiveBody(uint64_t max_bytes, const Receiver& receiver) const {
  const auto check_size = [&](uint64_t bytes) -> Result<> {
    if (bytes <= max_bytes) return {};
    return MakeError(code::kLimitExceeded,
                     Format("The request body has at least {} bytes; the limit is {}.", bytes,
                            FormatByteSize(max_bytes)));
  };
  TRY(check_size(ParseNumber<uint64_t>(GetHeader("content-length")).value_or(0)));
  uint64_t received_bytes = 0;
  return receive([&](std::string_view bytes) -> Result<> {
    TRY(check_size(received_bytes += bytes.size()));
    return receiver(bytes);
  });
}

Result<std::string> WebRequest::ReadBody(size_t max_bytes) const {
  std::string body;
  TRY(ReceiveBody(max_bytes, [&](std::string_view bytes) -> Result<> {
    body += bytes;
    return {};
  }));
  return body;
}

WebResponse MakeJsonResponse(int status, const Json& body) {
  return {.status = status, .content_type = "application/json", .body = SerializeJson(body)};
}

}  // namespace penstock
