#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connector_api/network.h"
#include "connector_api/row_limit.h"

struct redisReader;  // NOLINT(readability-identifier-naming)

namespace penstock::connectors::redis {

using Command = std::vector<std::string>;

// A string, the decimal digits of an integer, or nullopt for nil.
using Value = std::optional<std::string_view>;

// Receives each value of a reply, with arrays flattened. Returns false to skip the remainder.
using Visitor = std::function<Result<bool>(Value)>;

// One server connection. Replies are parsed incrementally, and are never buffered in full.
class Client {
 public:
  // Connects, using the TLS mode of `route`. Sends no credential.
  static Result<std::unique_ptr<Client>> Open(const Route& route, const Context& context);

  Result<> Send(std::span<const Command> commands, const Context& context);
  // Reads one reply. An error reply fails with `query_failed` and the server's message.
  Result<> Receive(const Visitor& visitor, const Context& context);
  // Sends the command, and returns the last value of its reply.
  Result<std::string> SendRequest(const Command& command, const Context& context);

  // Returns the current value's index in each enclosing array, outermost first. Valid only inside a
  // `Visitor`.
  std::vector<int> GetValuePath() const;

  // A string longer than `max_value_bytes` fails when its header arrives, and makes the connection
  // unusable.
  void SetMaxValueBytes(size_t max_value_bytes) { max_value_bytes_ = max_value_bytes; }

  bool IsEncrypted() const { return stream_.is_encrypted(); }
  uint64_t bytes_received() const { return bytes_received_; }
  // Also returns false if the parser's buffer, which never shrinks while idle, has exceeded
  // `kMaxIdleBufferBytes`.
  bool IsIdle() const;

 private:
  explicit Client(Fd socket);
  static void FreeReader(redisReader* reader);
  Result<> FillBuffer(const Context& context);

  net::Stream stream_;
  Handle<redisReader, FreeReader> reader_;
  size_t max_value_bytes_ = kMaxRowBytes;
  size_t peak_buffer_bytes_ = 0;
  size_t pending_reply_count_ = 0;
  uint64_t bytes_received_ = 0;
};

}  // namespace penstock::connectors::redis
