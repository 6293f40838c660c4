#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "base/context.h"
#include "base/mutex.h"
#include "ipc/channel.h"

namespace penstock {

// Accepts clients on Unix sockets, serves each on its own thread, and cancels a client's context
// when it disconnects.
class SocketServer {
 public:
  static constexpr size_t kMaxClientsPerSocket = 256;

  // `label` is the value that was passed to `OpenSocket` for the client's socket.
  using ClientHandler =
      std::function<void(Channel& channel, const std::string& label, const Context& context)>;

  explicit SocketServer(ClientHandler handler);
  // Cancels every client's context and joins its thread.
  ~SocketServer();

  // Both functions are thread-safe and idempotent.
  Result<> OpenSocket(const std::string& label, const fs::path& path);
  void CloseSocket(const std::string& label);

  // Serves until one of `stop_fds` is readable or `is_owner` returns false, and then closes every
  // socket. Once a second it calls `is_owner`, and recreates any socket whose file was removed.
  void ServeUntilStopped(const std::vector<int>& stop_fds, const std::function<bool()>& is_owner);

 private:
  struct Listener {
    Fd socket;
    fs::path path;
    std::pair<dev_t, ino_t> file_id;

    // Returns whether `path` still refers to this socket.
    bool IsReachable() const;
    void RemoveFile() const;
  };
  struct Client {
    Channel channel;
    std::string label;
    std::stop_source stop;
    std::thread thread;
  };

  void AddEpollWatch(int fd, uint32_t events, uint64_t key) const;
  void ServeClient(Client& client) const;
  Result<Listener> CreateListener(const fs::path& path) const;
  void RestoreSockets() REQUIRES(mutex_);
  void SetAccepting(bool is_accepting) REQUIRES(mutex_);
  void AcceptClient(int listening_fd) REQUIRES(mutex_);
  void RemoveClient(uint64_t key);

  const ClientHandler handler_;
  const Fd epoll_;
  Mutex mutex_;
  std::condition_variable client_removed_;
  std::map<std::string, Listener> listeners_ GUARDED_BY(mutex_);
  std::map<uint64_t, std::unique_ptr<Client>> clients_ GUARDED_BY(mutex_);
  std::thread last_finished_thread_ GUARDED_BY(mutex_);

  // Only the thread in `ServeUntilStopped` uses these.
  uint64_t next_key_ = uint64_t{1} << 32;         // Smaller epoll keys are file descriptors.
  std::optional<Clock::time_point> backoff_end_;  // Set while accepting is suspended.
  bool is_exhausted_ = false;                     // Cleared by a successful accept.
};

}  // namespace penstock
