#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/context.h"
#include "base/files.h"

namespace penstock {

inline constexpr size_t kMaxMessageBytes = 64 << 20;

// Newline-delimited messages over a stream socket, or read from a pipe. One thread may send while
// another receives.
class Channel {
 public:
  explicit Channel(Fd socket) : socket_(std::move(socket)) {}

  int fd() const { return socket_.get(); }

  // Returns true if `Receive` has buffered bytes, which polling the descriptor would not detect.
  bool HasBufferedData() const { return !receive_buffer_.empty(); }

  Result<> Send(std::string line, const Context& context = {});

  // Returns the next line, or nullopt once the peer has closed. A line longer than `max_bytes`
  // fails with `limit_exceeded`, and the next call skips the rest of it.
  Result<std::optional<std::string>> Receive(const Context& context = {},
                                             size_t max_bytes = kMaxMessageBytes);

 private:
  Fd socket_;
  std::string receive_buffer_;
  bool is_skipping_line_ = false;
};

// These accept a `path` of any length. `ListenOnUnixSocket` replaces a stale socket file.
Result<Fd> ListenOnUnixSocket(const fs::path& path);
Result<Fd> ConnectToUnixSocket(const fs::path& path);

}  // namespace penstock
