#include "net/tunnel.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <libssh2.h>

#include <list>

#include "base/exception_boundary.h"
#include "base/files.h"
#include "base/format.h"
#include "base/text.h"
#include "net/connect_step.h"
#include "net/tcp.h"

namespace penstock::net {
namespace {

// Returns the IPv4 address and port from `get_name` (getsockname or getpeername) as one integer, or
// 0 if the socket is not IPv4.
uint64_t GetSocketAddress(int socket, decltype(getsockname)* get_name) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  if (get_name(socket, reinterpret_cast<sockaddr*>(&address), &size) != 0 ||
      address.sin_family != AF_INET) {
    return 0;
  }
  return uint64_t{address.sin_addr.s_addr} << 16 | ntohs(address.sin_port);
}

// Returns true if the peer of `accepted_fd` is a socket of this process.
bool IsFromThisProcess(int accepted_fd) {
  const uint64_t local_address = GetSocketAddress(accepted_fd, getsockname);
  const uint64_t peer_address = GetSocketAddress(accepted_fd, getpeername);
  std::error_code error;
  for (fs::directory_iterator entry("/proc/self/fd", error), end; peer_address != 0 && entry != end;
       entry.increment(error)) {
    const int fd = ParseNumber<int>(entry->path().filename().native()).value_or(-1);
    if (GetSocketAddress(fd, getsockname) == peer_address &&
        GetSocketAddress(fd, getpeername) == local_address)
      return true;
  }
  return false;
}

Result<Fd> ListenOnLoopback() {
  Fd listener(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (!listener ||
      bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener.get(), 16) != 0) {
    return MakeErrnoError("Cannot listen on a loopback port");
  }
  return listener;
}

// Buffers one direction of a forwarded connection. It is refilled only when it is empty.
struct RelayBuffer {
  std::vector<char> bytes = std::vector<char>(128 << 10);
  std::string_view pending_bytes;
};

// One accepted local connection and its SSH channel.
struct ForwardedConnection {
  Fd local_socket;
  LIBSSH2_CHANNEL* channel = nullptr;  // Null until the server has opened it.
  bool is_closed = false;
  RelayBuffer outbound;
  RelayBuffer inbound;
};

}  // namespace

class Tunnel::Relay {
 public:
  Relay(std::unique_ptr<SshSession> ssh, Fd listener, std::string host, int port)
      : ssh_(std::move(ssh)), listener_(std::move(listener)), host_(std::move(host)), port_(port) {}

  // Opens the channel that the first connection will use.
  Result<> OpenSpareChannel(const Context& context) {
    const auto open_result = ssh_->RetryUntilComplete(context, [&] { return OpenChannel(); });
    if (!open_result && open_result.error().code != code::kTimeout)
      return std::unexpected(open_result.error());
    spare_channel_ = open_result.value_or(nullptr);
    if (spare_channel_ != nullptr) return {};
    return MakeError(
        code::kUnreachable,
        Format("The SSH server could not reach {}: {}.", FormatHostPort(host_, port_),
               open_result ? ssh_->GetLastErrorMessage() : "no response"),
        {"Check that the SSH server can reach the host and port, and that it allows TCP "
         "forwarding."});
  }

  // Returns when `context` is cancelled or the SSH connection is lost.
  void Run(const Context& context) {
    while (!context.stop_token.stop_requested()) {
      AcceptConnections();
      bool has_progress = false;
      bool is_opening = false;
      for (ForwardedConnection& connection : connections_) {
        // libssh2 can open only one channel at a time.
        if (connection.channel == nullptr && !is_opening) is_opening = !AttachChannel(connection);
        if (connection.channel != nullptr && !connection.is_closed)
          has_progress |= ForwardOutbound(connection) + ForwardInbound(connection) > 0;
        if (connection.is_closed) connection.local_socket = Fd();
      }
      connections_.remove_if([](const ForwardedConnection& connection) {
        return connection.is_closed &&
               (connection.channel == nullptr ||
                !SshSession::WouldBlock(libssh2_channel_free(connection.channel)));
      });
      if (!has_progress && !WaitForEvents(context)) return;
    }
  }

 private:
  LIBSSH2_CHANNEL* OpenChannel() {
    return libssh2_channel_direct_tcpip(ssh_->raw(), host_.c_str(), port_);
  }

  void AcceptConnections() {
    while (
        Fd local_socket{accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
      if (!IsFromThisProcess(local_socket.get())) continue;
      ConfigureSocket(local_socket.get());
      connections_.push_back({.local_socket = std::move(local_socket),
                              .channel = std::exchange(spare_channel_, nullptr)});
    }
  }

  // Returns false while the server's response to the channel open request is pending.
  bool AttachChannel(ForwardedConnection& connection) {
    connection.channel = OpenChannel();
    if (connection.channel != nullptr) return true;
    connection.is_closed = !SshSession::WouldBlock(ssh_->GetLastErrorNumber());
    return connection.is_closed;
  }

  static size_t ForwardOutbound(ForwardedConnection& connection) {
    RelayBuffer& outbound = connection.outbound;
    if (outbound.pending_bytes.empty()) {
      const ssize_t byte_count =
          recv(connection.local_socket.get(), outbound.bytes.data(), outbound.bytes.size(), 0);
      if (byte_count <= 0) {
        connection.is_closed |= byte_count == 0 || errno != EAGAIN;
        return 0;
      }
      outbound.pending_bytes = {outbound.bytes.data(), static_cast<size_t>(byte_count)};
    }
    const ssize_t sent_bytes = libssh2_channel_write(
        connection.channel, outbound.pending_bytes.data(), outbound.pending_bytes.size());
    connection.is_closed |= sent_bytes < 0 && !SshSession::WouldBlock(sent_bytes);
    if (sent_bytes <= 0) return 0;
    outbound.pending_bytes.remove_prefix(sent_bytes);
    return sent_bytes;
  }

  static size_t ForwardInbound(ForwardedConnection& connection) {
    RelayBuffer& inbound = connection.inbound;
    if (inbound.pending_bytes.empty()) {
      const ssize_t byte_count =
          libssh2_channel_read(connection.channel, inbound.bytes.data(), inbound.bytes.size());
      if (byte_count <= 0) {
        connection.is_closed |= libssh2_channel_eof(connection.channel) != 0 ||
                                (byte_count < 0 && !SshSession::WouldBlock(byte_count));
        return 0;
      }
      inbound.pending_bytes = {inbound.bytes.data(), static_cast<size_t>(byte_count)};
    }
    const ssize_t sent_bytes = send(connection.local_socket.get(), inbound.pending_bytes.data(),
                                    inbound.pending_bytes.size(), MSG_NOSIGNAL);
    connection.is_closed |= sent_bytes < 0 && errno != EAGAIN;
    if (sent_bytes <= 0) return 0;
    inbound.pending_bytes.remove_prefix(sent_bytes);
    return sent_bytes;
  }

  // A libssh2 call for one channel also buffers data for the others, which poll cannot detect.
  static bool HasPendingWork(const ForwardedConnection& connection) {
    if (connection.channel == nullptr || connection.is_closed) return false;
    if (!connection.outbound.pending_bytes.empty() &&
        libssh2_channel_window_write(connection.channel) > 0)
      return true;
    unsigned long queued_bytes = 0;
    libssh2_channel_window_read_ex(connection.channel, &queued_bytes, nullptr);
    return connection.inbound.pending_bytes.empty() &&
           (queued_bytes > 0 || libssh2_channel_eof(connection.channel) != 0);
  }

  bool WaitForEvents(const Context& context) {
    const bool is_sending = (ssh_->GetPollEvents() & POLLOUT) != 0;
    std::vector<pollfd> poll_fds = {{.fd = ssh_->socket(), .events = POLLRDHUP},
                                    {.fd = listener_.get(), .events = POLLIN}};
    if (is_sending) poll_fds[0].events |= POLLOUT;
    bool is_delivering = false;
    bool is_opening = false;
    for (const ForwardedConnection& connection : connections_) {
      if (!is_sending && HasPendingWork(connection)) return true;
      const bool is_open = connection.channel != nullptr && !connection.is_closed;
      const bool is_stalled = is_open && !connection.inbound.pending_bytes.empty();
      is_delivering |= is_stalled;
      is_opening |= connection.channel == nullptr;
      // Polls for POLLIN only if a connection will call libssh2 to consume it; otherwise the loop
      // spins.
      if (!is_stalled || !connection.outbound.pending_bytes.empty()) poll_fds[0].events |= POLLIN;
      const int events = (is_open && connection.outbound.pending_bytes.empty() ? POLLIN : 0) |
                         (is_stalled ? POLLOUT : 0);
      if (events != 0)
        poll_fds.push_back({connection.local_socket.get(), static_cast<short>(events), 0});
    }
    if (!ssh_->IsAlive()) {
      if (!is_delivering) return false;
      poll_fds[0].fd = -1;
    }
    // A call for another channel may already have read the open confirmation, so retry every 20 ms.
    const auto wait_result = WaitUntilReady(
        poll_fds, is_opening ? context.WithTimeout(std::chrono::milliseconds(20)) : context);
    return wait_result || wait_result.error().code == code::kTimeout;
  }

  std::unique_ptr<SshSession> ssh_;  // Frees the channels.
  Fd listener_;
  std::string host_;
  int port_;
  LIBSSH2_CHANNEL* spare_channel_ = nullptr;
  std::list<ForwardedConnection> connections_;
};

Tunnel::Tunnel() = default;
Tunnel::~Tunnel() = default;

Result<std::unique_ptr<Tunnel>> Tunnel::Open(const SshConfig& config, const std::string& host,
                                             int port, const Context& context) {
  auto ssh = SshSession::Open(config, context);
  if (!ssh) return WrapStepError(ConnectStep::kTunnel, std::move(ssh).error());
  std::unique_ptr<Tunnel> tunnel(new Tunnel);
  Fd listener = TRY(ListenOnLoopback());
  tunnel->port_ = static_cast<uint16_t>(GetSocketAddress(listener.get(), getsockname));
  // Keeps the port bound after the relay exits, so that no other process can impersonate the
  // server.
  tunnel->reservation_ = Fd(fcntl(listener.get(), F_DUPFD_CLOEXEC, 0));

  auto relay = std::make_unique<Relay>(std::move(*ssh), std::move(listener), host, port);
  if (auto spare_result = relay->OpenSpareChannel(context); !spare_result) {
    return WrapStepError(ConnectStep::kTunnel, std::move(spare_result).error());
  }
  tunnel->thread_ = std::jthread([relay = std::move(relay)](std::stop_token stop_token) mutable {
    RunCatchingExceptions("An SSH tunnel",
                          [&] { relay->Run({.stop_token = std::move(stop_token)}); });
    relay.reset();
  });
  return tunnel;
}

}  // namespace penstock::net
