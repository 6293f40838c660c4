#include "server/socket/socket_server.h"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/data_directory.h"
#include "base/exception_boundary.h"
#include "base/format.h"
#include "ipc/accept_backoff.h"
#include "ipc/envelope.h"

namespace penstock {
namespace {

constexpr std::chrono::seconds kFileCheckInterval(1);

// Returns the device and inode numbers of `path`, or zeros if it does not exist.
std::pair<dev_t, ino_t> GetFileId(const fs::path& path) {
  struct stat status{};
  lstat(path.c_str(), &status);
  return {status.st_dev, status.st_ino};
}

}  // namespace

bool SocketServer::Listener::IsReachable() const { return GetFileId(path) == file_id; }

// Another broker may have bound its own socket to `path`, which must not be removed.
void SocketServer::Listener::RemoveFile() const {
  if (IsReachable()) unlink(path.c_str());
}

SocketServer::SocketServer(ClientHandler handler)
    : handler_(std::move(handler)), epoll_(epoll_create1(EPOLL_CLOEXEC)) {}

SocketServer::~SocketServer() {
  MutexLock lock(mutex_);
  for (const auto& [key, client] : clients_) client->stop.request_stop();
  client_removed_.wait(lock.native(), [&]() REQUIRES(mutex_) { return clients_.empty(); });
  if (last_finished_thread_.joinable()) last_finished_thread_.join();
}

void SocketServer::AddEpollWatch(int fd, uint32_t events, uint64_t key) const {
  epoll_event event{.events = events, .data = {.u64 = key}};
  epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event);
}

Result<SocketServer::Listener> SocketServer::CreateListener(const fs::path& path) const {
  TRY(CreatePrivateDirectory(path.parent_path()));
  Fd socket = TRY(ListenOnUnixSocket(path));
  AddEpollWatch(socket.get(), EPOLLIN, socket.get());
  return Listener{std::move(socket), path, GetFileId(path)};
}

Result<> SocketServer::OpenSocket(const std::string& label, const fs::path& path) {
  const MutexLock lock(mutex_);
  const auto existing = listeners_.find(label);
  if (existing != listeners_.end() && existing->second.IsReachable()) return {};
  listeners_.insert_or_assign(label, TRY(CreateListener(path)));
  return {};
}

void SocketServer::CloseSocket(const std::string& label) {
  const MutexLock lock(mutex_);
  if (const auto removed_listener = listeners_.extract(label))
    removed_listener.mapped().RemoveFile();
}

// Iterates in label order, so that the operator socket, whose label is empty, creates the private
// parent directory of the others. A socket that fails is retried at the next check.
void SocketServer::RestoreSockets() {
  for (auto& [label, listener] : listeners_) {
    if (listener.IsReachable()) continue;
    if (auto new_listener = CreateListener(listener.path)) {
      listener = *std::move(new_listener);
      LogMessage(
          Format("The socket {} was removed and has been recreated", listener.path.string()));
    }
  }
}

void SocketServer::SetAccepting(bool is_accepting) {
  backoff_end_ = is_accepting ? std::nullopt : std::optional(Clock::now() + kAcceptBackoff);
  for (const auto& [label, listener] : listeners_) {
    epoll_event event{.events = is_accepting ? uint32_t{EPOLLIN} : 0,
                      .data = {.u64 = static_cast<uint64_t>(listener.socket.get())}};
    epoll_ctl(epoll_.get(), EPOLL_CTL_MOD, listener.socket.get(), &event);
  }
}

void SocketServer::ServeUntilStopped(const std::vector<int>& stop_fds,
                                     const std::function<bool()>& is_owner) {
  for (const int fd : stop_fds) AddEpollWatch(fd, EPOLLIN, fd);
  bool is_stopping = false;
  Clock::time_point next_check = Clock::now() + kFileCheckInterval;
  const auto serve_events = [&] {
    std::array<epoll_event, 32> events{};
    const Context wait_context{.deadline = std::min(next_check, backoff_end_.value_or(next_check))};
    const int event_count = epoll_wait(epoll_.get(), events.data(), events.size(),
                                       static_cast<int>(wait_context.GetRemainingTime().count()));
    const MutexLock lock(mutex_);
    for (const epoll_event& event : std::span(events).first(std::max(event_count, 0))) {
      const uint64_t key = event.data.u64;
      if (const auto client = clients_.find(key); client != clients_.end()) {
        client->second->stop.request_stop();
      } else if (key <= INT32_MAX && std::ranges::contains(stop_fds, static_cast<int>(key))) {
        is_stopping = true;
      } else if (key <= INT32_MAX) {
        // An exception must not skip the rest of `events`, because a disconnect is reported only
        // once.
        RunCatchingExceptions("Accepting a client",
                              [&]() REQUIRES(mutex_) { AcceptClient(static_cast<int>(key)); });
      }
    }
    const Clock::time_point now = Clock::now();
    if (backoff_end_ && now >= *backoff_end_) SetAccepting(true);
    if (now < next_check) return;
    next_check = now + kFileCheckInterval;
    if (is_owner()) return RestoreSockets();
    is_stopping = true;
    LogMessage("The home directory was removed or replaced");
  };
  while (!is_stopping) RunCatchingExceptions("The socket server", serve_events);
  const MutexLock lock(mutex_);
  for (const auto& [label, listener] : listeners_) listener.RemoveFile();
  listeners_.clear();
}

void SocketServer::ServeClient(Client& client) const {
  const auto run_handler = [&] {
    handler_(client.channel, client.label, {.stop_token = client.stop.get_token()});
  };
  if (RunCatchingExceptions("A client's call", run_handler)) return;
  RunCatchingExceptions("Reporting a failure", [&] {
    const auto failure =
        MakeError(code::kInternal, "Penstock failed with an unexpected exception during the call.",
                  {"Retry the call. `penstock status` shows the path of the broker's log."});
    std::ignore = client.channel.Send(SerializeJson(BuildEnvelope("request", failure)),
                                      Context().WithTimeout(std::chrono::seconds(1)));
  });
}

void SocketServer::AcceptClient(int listening_fd) {
  const auto listener = std::ranges::find_if(
      listeners_, [&](const auto& entry) { return entry.second.socket.get() == listening_fd; });
  if (listener == listeners_.end()) return;
  Fd socket(accept4(listening_fd, nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket) {
    const int error_number = errno;
    if (!IsResourceExhausted(error_number)) return;
    SetAccepting(false);
    if (!std::exchange(is_exhausted_, true)) {
      LogMessage(Format("Cannot accept a client; new clients are queued: {}",
                        std::strerror(error_number)));
    }
    return;
  }
  is_exhausted_ = false;
  auto client = std::make_unique<Client>(Channel(std::move(socket)), listener->first);
  const auto reject_client = [&](std::string message) {
    const auto limit_error =
        MakeError(code::kLimitExceeded, std::move(message), {"Make fewer concurrent calls."});
    std::ignore = client->channel.Send(SerializeJson(BuildEnvelope("connect", limit_error)));
  };
  const auto is_same_socket = [&](const auto& entry) {
    return entry.second->label == client->label;
  };
  if (static_cast<size_t>(std::ranges::count_if(clients_, is_same_socket)) >=
      kMaxClientsPerSocket) {
    return reject_client(Format("{} calls are already running on this socket, which is the limit.",
                                kMaxClientsPerSocket));
  }
  const uint64_t key = next_key_++;
  // With an empty event mask, epoll reports only EPOLLHUP, so a client may shut down its write
  // side.
  AddEpollWatch(client->channel.fd(), EPOLLONESHOT, key);
  // The entry is allocated first, because nothing may throw between starting the thread and storing
  // it.
  std::unique_ptr<Client>& entry = clients_[key];
  try {
    client->thread = std::thread([this, key, &served_client = *client] {
      ServeClient(served_client);
      RemoveClient(key);
    });
    entry = std::move(client);
  } catch (const std::exception& error) {
    clients_.erase(key);
    reject_client(Format("The broker cannot start a thread for this call: {}.", error.what()));
  }
}

// Each finished thread joins the previous one, so the destructor has to join only the last.
void SocketServer::RemoveClient(uint64_t key) {
  std::thread previous_thread;
  {
    const MutexLock lock(mutex_);
    previous_thread =
        std::exchange(last_finished_thread_, std::move(clients_.extract(key).mapped()->thread));
    client_removed_.notify_all();
  }
  if (previous_thread.joinable()) previous_thread.join();
}

}  // namespace penstock
