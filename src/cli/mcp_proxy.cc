#include "cli/mcp_proxy.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include <condition_variable>
#include <set>
#include <thread>

#include "base/data_directory.h"
#include "base/mutex.h"
#include "base/text.h"
#include "ipc/json_rpc.h"

namespace penstock {
namespace {

// The wait for pending replies after stdin closes, which `echo REQUEST | penstock mcp` needs.
// The limit keeps an abandoned query from running on.
constexpr auto kDrainTimeout = std::chrono::seconds(2);

// Returns the inode and mtime of the broker executable, which change when an upgrade replaces it.
std::pair<ino_t, time_t> GetBrokerBinaryId() {
  static const fs::path kProgram = GetDaemonPath();
  struct stat status{};
  stat(kProgram.c_str(), &status);
  return {status.st_ino, status.st_mtime};
}

// Uses one blocking thread for each direction, so that neither direction can stall the other.
class Proxy {
 public:
  explicit Proxy(Client& client) : client_(client) {}

  Result<> Run() {
    TRY(Connect());
    Channel input{Fd(STDIN_FILENO)};
    while (true) {
      auto line = input.Receive({}, rpc::kMaxRequestBytes);
      if (!line && line.error().code == code::kLimitExceeded) {
        PrintLine(rpc::FormatErrorReply(nullptr, rpc::kInvalidRequest, line.error().message));
      } else if (line && *line) {
        ForwardRequest(std::move(**line));
      } else {
        break;
      }
    }
    MutexLock lock(mutex_);
    reply_received_.wait_for(lock.native(), kDrainTimeout,
                             [&]() REQUIRES(mutex_) { return pending_ids_.empty(); });
    lock.Unlock();
    if (broker_) shutdown(broker_->fd(), SHUT_RDWR);
    return {};
  }

 private:
  Result<> Connect() {
    if (broker_) shutdown(broker_->fd(), SHUT_RDWR);
    reply_thread_ = {};
    broker_.reset();
    broker_binary_id_ = GetBrokerBinaryId();
    broker_.emplace(TRY(client_.OpenStream("mcp")));
    is_connected_ = true;
    reply_thread_ = std::jthread([this] { ForwardReplies(); });
    return {};
  }

  void ForwardRequest(std::string line) {
    const Json message = ParseJson(line).value_or(Json());
    MutexLock lock(mutex_);
    Result<> connect_result;
    // Reconnects after an upgrade: only a new connection replaces an outdated broker, and an MCP
    // host can keep this connection open for days.
    if (!is_connected_ || (pending_ids_.empty() && GetBrokerBinaryId() != broker_binary_id_)) {
      lock.Unlock();
      connect_result = Connect();
      lock.Lock();
    }
    TrackMessage(message);
    if (!is_connected_)
      return FailPendingRequests(connect_result ? "The broker stopped."
                                                : connect_result.error().message);
    lock.Unlock();
    std::ignore = broker_->Send(std::move(line));  // `ForwardReplies` detects a broken socket.
  }

  // Updates `pending_ids_` for a request, a cancellation, a reply, or a batch of these.
  void TrackMessage(const Json& message) REQUIRES(mutex_) {
    if (message.is_array()) {
      for (const Json& member : message) TrackMessage(member);
    } else if (GetMember(message, "method") == "notifications/cancelled") {
      pending_ids_.erase(SerializeJson(GetMember(GetMember(message, "params"), "requestId")));
    } else if (const Json& id = GetMember(message, "id"); rpc::IsValidId(id)) {
      message.contains("method") ? void(pending_ids_.insert(SerializeJson(id)))
                                 : void(pending_ids_.erase(SerializeJson(id)));
    }
  }

  // Matches only the id at the start of `line`, to avoid parsing a large reply.
  void TrackReply(std::string_view line) REQUIRES(mutex_) {
    if (line.starts_with('[')) return TrackMessage(ParseJson(line).value_or(Json()));
    if (!line.starts_with(rpc::kReplyPrefix)) return;
    line.remove_prefix(rpc::kReplyPrefix.size());
    std::erase_if(pending_ids_, [&](const std::string& id) {
      return line.starts_with(id) && line.substr(id.size()).starts_with(',');
    });
  }

  void ForwardReplies() {
    while (auto line = broker_->Receive({}, SIZE_MAX).value_or(std::nullopt)) {
      {
        const MutexLock lock(mutex_);
        TrackReply(*line);
      }
      PrintLine(*std::move(line));
      reply_received_.notify_one();
    }
    const MutexLock lock(mutex_);
    is_connected_ = false;
    FailPendingRequests("Penstock's broker stopped before it sent a response. Retry the call.");
    reply_received_.notify_one();
  }

  void FailPendingRequests(std::string_view message) REQUIRES(mutex_) {
    for (const std::string& id : std::exchange(pending_ids_, {})) {
      PrintLine(rpc::FormatErrorReply(MakeRawJson(id), rpc::kInternalError, message));
    }
  }

  void PrintLine(std::string line) {
    line += '\n';
    const MutexLock lock(output_mutex_);
    std::ignore = WriteAll(STDOUT_FILENO, line);
  }

  Client& client_;
  Mutex output_mutex_;  // Serializes writes to stdout.
  Mutex mutex_ ACQUIRED_BEFORE(output_mutex_);
  std::condition_variable reply_received_;
  std::set<std::string> pending_ids_ GUARDED_BY(mutex_);  // Request ids, serialized as JSON.
  std::atomic<bool> is_connected_ = false;
  std::pair<ino_t, time_t> broker_binary_id_;
  std::optional<Channel> broker_;
  std::jthread reply_thread_;
};

}  // namespace

Result<> RunMcpProxy(Client& client) { return Proxy(client).Run(); }

}  // namespace penstock
