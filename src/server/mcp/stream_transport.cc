#include "server/mcp/stream_transport.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <thread>

#include "access/deferred_completion.h"
#include "base/data_directory.h"
#include "base/exception_boundary.h"
#include "base/mutex.h"
#include "base/text.h"
#include "ipc/json_rpc.h"
#include "server/mcp/message_dispatcher.h"

namespace penstock::mcp {
namespace {

// If a client stops reading, each thread blocks while sending its reply. Once all threads are
// blocked no message is read, which bounds the memory that replies use.
constexpr size_t kMaxWorkerThreads = kMaxConcurrentCalls + 1;

// Uses the leader/followers pattern: the thread that reads a call also runs it, so there is no
// thread handoff. Meanwhile an idle worker waits in epoll for the next message. EPOLLONESHOT lets
// only one thread read at a time.
class StreamTransport {
 public:
  StreamTransport(const Dispatcher& operations, Catalog& catalog, AuditLog& audit_log,
                  const std::string& workspace_id, Channel& channel)
      : operations_(operations),
        catalog_(catalog),
        audit_log_(audit_log),
        workspace_id_(workspace_id),
        channel_(channel) {}

  void ServeMessages() {
    if (!UpdateEpoll(EPOLL_CTL_ADD, always_writable_.get(), EPOLLONESHOT) ||
        !UpdateEpoll(EPOLL_CTL_ADD, channel_.fd(), EPOLLONESHOT) || !ArmNextRead()) {
      return;
    }
    RunWorker();
    // The stream has ended, so no more workers start. They are joined after `lock` is released,
    // because each needs `read_mutex_` to exit.
    std::vector<std::jthread> workers;
    const MutexLock lock(read_mutex_);
    workers.swap(workers_);
  }

 private:
  Result<Principal> IdentifyCaller() const {
    return IdentifyAgent(catalog_, workspace_id_, "mcp", /*uses_sandbox_paths=*/true);
  }

  bool UpdateEpoll(int action, int fd, uint32_t events) {
    epoll_event event{.events = events};
    return epoll_ctl(epoll_.get(), action, fd, &event) == 0;
  }

  // Makes one worker wake for the next message: immediately if it is already buffered. The socket
  // cannot trigger that, because it is not writable while the client does not read.
  bool ArmNextRead() {
    return channel_.HasBufferedData()
               ? UpdateEpoll(EPOLL_CTL_MOD, always_writable_.get(), EPOLLONESHOT | EPOLLOUT)
               : UpdateEpoll(EPOLL_CTL_MOD, channel_.fd(), EPOLLONESHOT | EPOLLIN);
  }

  // An exception may have lost a reply, so the client is disconnected.
  void RunWorker() {
    if (RunCatchingExceptions("An MCP stream", [this] { ProcessMessages(); })) return;
    shutdown(channel_.fd(), SHUT_RDWR);
    stop_source_.request_stop();
    ReadMessage();
  }

  void ProcessMessages() {
    epoll_event event{};
    while (TEMP_FAILURE_RETRY(epoll_wait(epoll_.get(), &event, 1, -1)) == 1) {
      std::optional<MessageDispatcher> dispatcher = ReadMessage();
      if (!dispatcher) return;
      if (!dispatcher->HasCalls()) continue;
      const DeferredCompletion completion(audit_log_);
      SendMessage(
          dispatcher->RunCalls(operations_, IdentifyCaller(), stop_source_.get_token(),
                               [this](std::string message) { SendMessage(std::move(message)); }));
      // After the send: a thread that is blocked on its reply cannot read the next message.
      --busy_count_;
    }
  }

  // Reads one message, and replies to it unless it has tool calls. Returns nullopt at end of
  // stream.
  std::optional<MessageDispatcher> ReadMessage() {
    const MutexLock lock(read_mutex_);
    while (!stop_source_.stop_requested()) {
      const auto line = channel_.Receive({}, rpc::kMaxRequestBytes);
      if (!line && line.error().code == code::kLimitExceeded) {
        SendMessage(rpc::FormatErrorReply(nullptr, rpc::kInvalidRequest, line.error().message));
        continue;
      }
      if (!line || !*line) break;
      if (TrimWhitespace(**line).empty()) continue;
      MessageDispatcher dispatcher(call_tracker_, **line);
      if (!dispatcher.refusals().empty()) {
        if (const auto caller = IdentifyCaller()) AuditRefusals(operations_, *caller, dispatcher);
      }
      if (!dispatcher.HasCalls()) {
        SendMessage(dispatcher.ExtractReply());
      } else if (++busy_count_ > workers_.size() && workers_.size() < kMaxWorkerThreads) {
        StartWorker();
      }
      ArmNextRead();
      return dispatcher;
    }
    // Unblocks any thread that is sending, and wakes every worker so that it exits.
    shutdown(channel_.fd(), SHUT_RDWR);
    stop_source_.request_stop();
    UpdateEpoll(EPOLL_CTL_MOD, channel_.fd(), EPOLLIN);
    return std::nullopt;
  }

  void StartWorker() REQUIRES(read_mutex_) {
    try {
      workers_.emplace_back([this] { RunWorker(); });
    } catch (const std::system_error&) {
      LogMessage(
          "Cannot start an MCP worker thread; the next message is read when a call finishes");
    }
  }

  void SendMessage(std::string message) {
    if (message.empty()) return;
    const MutexLock lock(send_mutex_);
    std::ignore = channel_.Send(std::move(message));  // `ReadMessage` detects a disconnect.
  }

  const Dispatcher& operations_;
  Catalog& catalog_;
  AuditLog& audit_log_;
  const std::string& workspace_id_;
  Channel& channel_;
  Fd epoll_{epoll_create1(EPOLL_CLOEXEC)};
  Fd always_writable_{eventfd(0, EFD_CLOEXEC)};
  CallTracker call_tracker_;
  std::stop_source stop_source_;
  Mutex read_mutex_ ACQUIRED_BEFORE(send_mutex_);  // Serializes reads from `channel_`.
  Mutex send_mutex_;                               // Serializes writes to `channel_`.
  std::atomic<size_t> busy_count_ = 0;
  std::vector<std::jthread> workers_ GUARDED_BY(read_mutex_);
};

}  // namespace

void ServeStream(const Dispatcher& operations, Catalog& catalog, AuditLog& audit_log,
                 const std::string& workspace_id, Channel& channel, const std::stop_token& stop) {
  const std::stop_callback shut_down_on_stop(stop, [&] { shutdown(channel.fd(), SHUT_RDWR); });
  StreamTransport(operations, catalog, audit_log, workspace_id, channel).ServeMessages();
}

}  // namespace penstock::mcp
