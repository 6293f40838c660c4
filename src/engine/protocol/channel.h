#pragma once

#include <string_view>

#include "batch_transport/wire.h"

// The protocol between the broker and an engine.
//
// For each request the broker passes a new socket over the engine's control socket, and sends one
// message on it. Closing that socket cancels the request. The response is a sequence of messages
// and batches, ending with an envelope. The broker validates it, since the engine runs untrusted
// SQL.
namespace penstock::engine {

// The error code for an engine that exited or sent a malformed response.
inline constexpr std::string_view kEngineFailed = "engine_failed";

// The fields of a result must not change between its batches.
class Channel : public batch_transport::Wire {
 public:
  explicit Channel(Fd socket, Context context = {});
};

// Returns both ends of a new connection.
Result<std::pair<Fd, Fd>> CreateSocketPair();
Result<> SendSocket(int control, const Fd& socket);
// Returns an invalid descriptor once the broker has closed `control`.
Fd ReceiveSocket(int control);

}  // namespace penstock::engine
