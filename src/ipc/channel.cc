#include "ipc/channel.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/confined_directory.h"
#include "base/format.h"
#include "base/text.h"

namespace penstock {
namespace {

// `sun_path` is limited to 108 bytes, so the address uses the parent directory's descriptor.
Result<Fd> OpenSocket(const fs::path& path, decltype(connect) bind_or_connect,
                      std::string_view action) {
  const Fd directory = TRY(OpenFile(path.parent_path(), O_PATH | O_DIRECTORY));
  sockaddr_un address{.sun_family = AF_UNIX};
  (GetDescriptorPath(directory.get()) / path.filename())
      .native()
      .copy(address.sun_path, sizeof address.sun_path - 1);
  Fd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!fd ||
      bind_or_connect(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    return MakeErrnoError(Format("{} {}", action, path.string()));
  }
  return fd;
}

}  // namespace

Result<> Channel::Send(std::string line, const Context& context) {
  line += '\n';
  for (size_t sent_bytes = 0; sent_bytes < line.size();) {
    const ssize_t byte_count =
        send(fd(), &line[sent_bytes], line.size() - sent_bytes, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (byte_count >= 0) {
      sent_bytes += byte_count;
    } else if (errno == EAGAIN) {
      TRY(WaitUntilReady(fd(), POLLOUT, context));
    } else if (errno != EINTR) {
      return MakeErrnoError("Cannot write a message to the IPC socket");
    }
  }
  return {};
}

Result<std::optional<std::string>> Channel::Receive(const Context& context, size_t max_bytes) {
  const bool is_bounded =
      context.stop_token.stop_possible() || context.deadline != Clock::time_point::max();
  for (size_t search_offset = 0;;) {
    const size_t newline_offset = receive_buffer_.find('\n', search_offset);
    const bool has_newline = newline_offset != std::string::npos;
    const bool is_too_long = (has_newline ? newline_offset : receive_buffer_.size()) > max_bytes;
    if (is_skipping_line_ || is_too_long) {
      receive_buffer_.erase(0, has_newline ? newline_offset + 1 : newline_offset);
      search_offset = 0;
      if (!std::exchange(is_skipping_line_, !has_newline)) {
        return MakeError(code::kLimitExceeded, Format("A message is larger than the limit of {}.",
                                                      FormatByteSize(max_bytes)));
      }
      if (has_newline) continue;
    } else if (has_newline) {
      std::string line = receive_buffer_.substr(0, newline_offset);
      receive_buffer_.erase(0, newline_offset + 1);
      return line;
    }
    search_offset = receive_buffer_.size();

    if (is_bounded) TRY(WaitUntilReady(fd(), POLLIN, context));
    char chunk[65536];
    const ssize_t byte_count = TEMP_FAILURE_RETRY(read(fd(), chunk, sizeof chunk));
    if (byte_count == 0 || (byte_count < 0 && errno == ECONNRESET)) return std::nullopt;
    if (byte_count < 0) return MakeErrnoError("Cannot read a message from the IPC socket");
    receive_buffer_.append(chunk, byte_count);
  }
}

Result<Fd> ListenOnUnixSocket(const fs::path& path) {
  unlink(path.c_str());
  Fd fd = TRY(OpenSocket(path, bind, "Cannot listen at"));
  if (listen(fd.get(), SOMAXCONN) != 0 || fcntl(fd.get(), F_SETFL, O_NONBLOCK) != 0) {
    return MakeErrnoError("Cannot listen at " + path.string());
  }
  return fd;
}

Result<Fd> ConnectToUnixSocket(const fs::path& path) {
  return OpenSocket(path, connect, "Cannot connect to");
}

}  // namespace penstock
