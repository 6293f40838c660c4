#include "net/tcp.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/eventfd.h>

#include <atomic>
#include <cstring>
#include <thread>

#include "base/exception_boundary.h"
#include "base/format.h"
#include "base/text.h"
#include "net/connect_step.h"

namespace penstock::net {
namespace {

using AddressList = Handle<addrinfo, freeaddrinfo>;

// The delay before the next address is tried in parallel, as RFC 8305 recommends.
constexpr auto kConnectionAttemptDelay = std::chrono::milliseconds(250);

AddressList ParseAddress(const std::string& address, int port) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (getaddrinfo(address.c_str(), std::to_string(port).c_str(), &hints, &list) != 0) return {};
  return AddressList(list);
}

// getaddrinfo cannot be interrupted, so it runs on a thread that the caller may abandon.
struct HostLookup {
  Fd completion_event{eventfd(0, EFD_CLOEXEC)};
  std::atomic<int> status = 0;  // Storing it publishes `addresses`.
  std::vector<std::string> addresses;

  void Run(const std::string& host) {
    const addrinfo hints{.ai_socktype = SOCK_STREAM};
    addrinfo* first_entry = nullptr;
    const int return_code = getaddrinfo(host.c_str(), nullptr, &hints, &first_entry);
    const AddressList list(first_entry);
    for (const addrinfo* entry = first_entry; entry != nullptr; entry = entry->ai_next) {
      char text[NI_MAXHOST];
      if (getnameinfo(entry->ai_addr, entry->ai_addrlen, text, sizeof text, nullptr, 0,
                      NI_NUMERICHOST) == 0 &&
          !ContainsString(addresses, text)) {
        addresses.emplace_back(text);
      }
    }
    status = return_code;
    eventfd_write(completion_event.get(), 1);
  }
};

// Starts a non-blocking connect. On immediate failure, returns a closed Fd and sets errno.
Fd BeginConnect(const std::string& address, int port) {
  const AddressList parsed_address = ParseAddress(address, port);
  errno = EINVAL;
  if (!parsed_address) return {};
  Fd attempt(socket(parsed_address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (attempt &&
      (connect(attempt.get(), parsed_address->ai_addr, parsed_address->ai_addrlen) == 0 ||
       errno == EINPROGRESS)) {
    return attempt;
  }
  return {};
}

}  // namespace

bool IsLoopback(const std::string& host) {
  in_addr v4{};
  in6_addr v6{};
  if (inet_pton(AF_INET, host.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> 24 == 127;
  if (inet_pton(AF_INET6, host.c_str(), &v6) == 1) return IN6_IS_ADDR_LOOPBACK(&v6);
  return EqualsIgnoringCase(host, "localhost");
}

std::string FormatHostPort(std::string_view host, int port) {
  return host.contains(':') ? Format("[{}]:{}", host, port) : Format("{}:{}", host, port);
}

Result<std::vector<std::string>> ResolveHost(const std::string& host, const Context& context) {
  if (ParseAddress(host, 0)) return std::vector{host};
  const auto lookup = std::make_shared<HostLookup>();
  if (!lookup->completion_event) return MakeErrnoError("eventfd");
  std::thread([lookup, host] {
    RunCatchingExceptions("A host name lookup", [&] { lookup->Run(host); });
  }).detach();

  const auto wait_result = WaitUntilReady(lookup->completion_event.get(), POLLIN, context);
  if (!wait_result && wait_result.error().code != code::kTimeout)
    return std::unexpected(wait_result.error());
  const int status = wait_result ? lookup->status.load() : EAI_AGAIN;
  if (status == 0 && !lookup->addresses.empty()) return std::move(lookup->addresses);
  return MakeStepError(ConnectStep::kName, Format("\"{}\": {}", host, gai_strerror(status)),
                       {"Check the spelling of the host, and whether its name needs a VPN."});
}

Result<TcpConnection> ConnectToAnyAddress(std::span<const std::string> addresses, int port,
                                          const Context& context) {
  std::vector<Fd> attempts;
  std::vector<pollfd> poll_fds;
  size_t pending_count = 0;
  int error_number = ETIMEDOUT;
  while (attempts.size() < addresses.size() || pending_count > 0) {
    if (attempts.size() < addresses.size()) {
      attempts.push_back(BeginConnect(addresses[attempts.size()], port));
      if (!attempts.back()) error_number = errno;
      poll_fds.push_back({.fd = attempts.back().get(), .events = POLLOUT});
      if (!attempts.back()) continue;
      ++pending_count;
    }
    const bool has_more_addresses = attempts.size() < addresses.size();
    if (const auto wait_result = WaitUntilReady(
            poll_fds, has_more_addresses ? context.WithTimeout(kConnectionAttemptDelay) : context);
        !wait_result) {
      if (wait_result.error().code != code::kTimeout) return std::unexpected(wait_result.error());
      if (has_more_addresses) continue;
      error_number = ETIMEDOUT;
      break;
    }
    for (size_t i = 0; i < poll_fds.size(); ++i) {
      if (poll_fds[i].revents == 0) continue;
      socklen_t size = sizeof error_number;
      getsockopt(poll_fds[i].fd, SOL_SOCKET, SO_ERROR, &error_number, &size);
      if (error_number == 0) {
        ConfigureSocket(poll_fds[i].fd);
        return TcpConnection{std::move(attempts[i]), addresses[i]};
      }
      poll_fds[i].fd = -1;
      --pending_count;
    }
  }
  return MakeStepError(
      ConnectStep::kPort,
      Format("{}: {}", FormatHostPort(addresses.front(), port), std::strerror(error_number)),
      {error_number == ECONNREFUSED
           ? "Check the port, and that the server is running and listens on it."
           : "Check the host and port, and that the firewall or VPN allows connections from this "
             "machine."});
}

Result<Fd> ConnectTcp(const std::string& host, int port, const Context& context) {
  const auto addresses = TRY(ResolveHost(host, context));
  return TRY(ConnectToAnyAddress(addresses, port, context)).socket;
}

void ConfigureSocket(int socket) {
  const auto set_option = [&](int level, int option, int value) {
    setsockopt(socket, level, option, &value, sizeof value);
  };
  set_option(IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(IPPROTO_TCP, TCP_KEEPIDLE, 60);
  set_option(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set_option(IPPROTO_TCP, TCP_KEEPCNT, 5);
}

bool IsSocketIdle(int socket) {
  pollfd poll_fd{.fd = socket, .events = POLLIN | POLLRDHUP};
  return socket >= 0 && poll(&poll_fd, 1, 0) == 0;
}

}  // namespace penstock::net
