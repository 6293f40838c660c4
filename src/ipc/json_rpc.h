#pragma once

#include <string>
#include <string_view>

#include "base/json.h"

// JSON-RPC definitions that the MCP server and the `penstock mcp` proxy share.
namespace penstock::rpc {

inline constexpr size_t kMaxRequestBytes = 8 << 20;

inline constexpr int kParseError = -32700;
inline constexpr int kInvalidRequest = -32600;
inline constexpr int kMethodNotFound = -32601;
inline constexpr int kInvalidParams = -32602;
inline constexpr int kInternalError = -32603;

// Every reply starts with this prefix, followed by its id and a comma.
inline constexpr std::string_view kReplyPrefix = R"({"jsonrpc":"2.0","id":)";

inline bool IsValidId(const Json& value) { return value.is_string() || value.is_number_integer(); }

inline std::string FormatErrorReply(const Json& id, int code, std::string_view message,
                                    const Json& data = nullptr) {
  Json error = {{"code", code}, {"message", message}};
  if (!data.is_null()) error["data"] = data;
  return std::string(kReplyPrefix) + SerializeJson(id) + R"(,"error":)" + SerializeJson(error) +
         "}";
}

}  // namespace penstock::rpc
