#include "server/console/client_identity.h"

#include <arpa/inet.h>

#include "base/format.h"
#include "base/text.h"

namespace penstock {
namespace {

// Formats `address` as /proc/net/tcp does: each 32-bit word in host byte order. For an IPv4-mapped
// address it returns only the last word, which appears in both the tcp and the tcp6 table.
std::optional<std::string> FormatTableAddress(const std::string& address) {
  in6_addr parsed_address{};
  const std::string ipv6_address =
      address.contains(':') ? address.substr(0, address.find('%')) : "::ffff:" + address;
  if (inet_pton(AF_INET6, ipv6_address.c_str(), &parsed_address) != 1) return std::nullopt;
  std::string text;
  for (const uint32_t word :
       std::span(parsed_address.s6_addr32).subspan(IN6_IS_ADDR_V4MAPPED(&parsed_address) ? 3 : 0)) {
    text += Format("{:08X}", word);
  }
  return text;
}

// Returns the uid that owns the client's socket, or nullopt if the client is not on this host.
std::optional<uid_t> FindLocalClientUser(const WebRequest& request, int server_port) {
  const auto address = FormatTableAddress(request.peer_address);
  if (!address) return std::nullopt;
  const std::string client = Format("{}:{:04X}", *address, request.peer_port);
  const std::string server = Format(":{:04X}", server_port);
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    for (const std::string& line : SplitString(ReadFile(table).value_or(""), '\n')) {
      if (!line.contains(client)) continue;
      std::vector<std::string> fields = SplitString(line, ' ');
      std::erase(fields, "");
      if (fields.size() < 8 || !fields[1].ends_with(client) || !fields[2].ends_with(server))
        continue;
      // The uid column is unreliable for a socket that is not in the ESTABLISHED state (01).
      return fields[3] == "01" ? ParseNumber<uid_t>(fields[7]) : uid_t(-1);
    }
  }
  return std::nullopt;
}

}  // namespace

std::string GetClientAddress(const WebRequest& request, const ServerConfig& config) {
  if (!config.is_behind_proxy) return request.peer_address;
  // The proxy appends the last address; the client can forge the earlier ones.
  const std::string_view forwarded_for = request.GetHeader("x-forwarded-for");
  const std::string_view last_address =
      TruncateUtf8(TrimWhitespace(forwarded_for.substr(forwarded_for.rfind(',') + 1)), 64);
  return last_address.empty() ? request.peer_address : std::string(last_address);
}

ClientIdentity IdentifyClient(const WebRequest& request, const ServerConfig& config) {
  return {
      .address = GetClientAddress(request, config),
      .os_user = config.is_behind_proxy ? std::nullopt : FindLocalClientUser(request, config.port)};
}

}  // namespace penstock
