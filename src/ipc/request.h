#pragma once

#include <string_view>

// A request is one line of JSON on a new connection, with these members:
//
//   protocol      `kProtocolVersion`
//   version       the client's version
//   operation     with `arguments`; or `stream`, the name of a transport that takes over the socket
//   agent         {workspace, folder}: on the operator's socket, acts as that workspace's agent
//   environment   the client's variables; the broker keeps those that connections reference
//   progress      true to receive progress events
//
// The response is any number of event lines followed by the envelope. Closing the socket cancels
// the call.
namespace penstock {

inline constexpr int kProtocolVersion = 1;

// Every event line starts with this prefix, and no envelope does.
inline constexpr std::string_view kEventPrefix = R"({"event":)";
// This event has the members `done`, `total` and `unit`.
inline constexpr std::string_view kProgressEvent = "progress";
// The broker is exiting for an upgrade and has not run the call. The client starts one and retries.
inline constexpr std::string_view kReplacedEvent = "replaced";

// A running broker holds `kBrokerLockName`. A client holds `kStartLockName` while it starts one.
inline constexpr std::string_view kBrokerLockName = "broker.lock";
inline constexpr std::string_view kStartLockName = "start.lock";

// A broker that a client spawned writes an envelope to this descriptor once it listens or fails.
inline constexpr int kReadyDescriptor = 3;

}  // namespace penstock
