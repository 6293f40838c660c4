#include "engine/worker/server.h"

#include <malloc.h>
#include <sys/socket.h>

#include <atomic>
#include <thread>

#include "base/format.h"
#include "base/mutex.h"
#include "duckdb_adapter/chunks.h"
#include "engine/protocol/process_layout.h"
#include "engine/worker/script.h"
#include "ipc/envelope.h"

namespace penstock::engine {
namespace {

using namespace std::chrono_literals;

// The time after cancellation at which a query that is still running counts as stuck.
constexpr auto kInterruptTimeout = 5s;

class Server {
 public:
  explicit Server(EngineState& engine_state) : engine_state_(engine_state) {}

  void Run() {
    while (Fd socket = ReceiveSocket(kControlDescriptor)) {
      ++active_request_count_;
      std::thread([this, socket = std::move(socket)]() mutable {
        ServeRequest(Channel(std::move(socket)));
        --active_request_count_;
      }).detach();
    }
    shutdown_source_.request_stop();
    while (active_request_count_ > 0) std::this_thread::sleep_for(1ms);
  }

 private:
  void ServeRequest(Channel channel) {
    const auto request = channel.Receive();
    if (!request) return;
    Result<Json> result;
    try {
      result = HandleRequest(DecodeRequest(*request), channel);
    } catch (const std::bad_alloc&) {
      result = MakeError(code::kLimitExceeded, "The query ran out of memory.");
    } catch (const std::exception& error) {
      result = MakeError(code::kQueryFailed, error.what());
    }
    // A fatal error invalidates the database, so exit and let the broker start a new engine.
    const bool is_fatal = !result && result.error().message.contains("has been invalidated");
    if (is_fatal && !IsDatabaseUsable()) _exit(1);
    std::ignore = channel.Send(BuildEnvelope("engine", std::move(result)));
  }

  bool IsDatabaseUsable() const {
    const auto connection = duck::Connect(engine_state_.database.get());
    return connection && duck::Execute(connection->get(), "SELECT 1");
  }

  Result<Json> HandleRequest(const Request& request, Channel& channel) {
    const duck::Connection connection = TRY(duck::Connect(engine_state_.database.get()));
    if (const auto* sync_request = std::get_if<ViewSyncRequest>(&request)) {
      return TRY(engine_state_.views.Sync(connection.get(), *sync_request)).ToJson();
    }
    if (const auto* limit_request = std::get_if<MemoryLimitRequest>(&request)) {
      TRY(SetMemoryLimit(connection.get(), *limit_request));
      return Json::object();
    }
    return TRY(ExecuteQuery(connection.get(), std::get<QueryRequest>(request), channel)).ToJson();
  }

  // Cancels the query if the broker closes `channel`.
  Result<QueryResponse> ExecuteQuery(duckdb_connection connection, const QueryRequest& request,
                                     Channel& channel) {
    TRY(duck::LimitReadAhead(connection));
    std::stop_source cancel_source;
    const std::stop_callback on_shutdown(shutdown_source_.get_token(),
                                         [&] { shutdown(channel.fd(), SHUT_RDWR); });
    const std::jthread disconnect_watcher([&](const std::stop_token& stop) {
      if (!WaitUntilReady(channel.fd(), POLLRDHUP, {.stop_token = stop})) return;
      cancel_source.request_stop();
      InterruptQuery(connection, stop);
    });
    return RunScript(engine_state_, connection, request, channel, cancel_source.get_token());
  }

  // DuckDB spills to reach a lower limit, and keeps the previous limit if it cannot; the broker
  // then resends the request.
  Result<> SetMemoryLimit(duckdb_connection connection, const MemoryLimitRequest& request) {
    const int64_t sequence = request.sequence;
    // Requests run on their own threads, so only the latest one may take effect.
    for (int64_t latest_sequence = limit_sequence_;
         latest_sequence < sequence &&
         !limit_sequence_.compare_exchange_weak(latest_sequence, sequence);) {
    }
    const MutexLock lock(limit_mutex_);
    if (sequence < limit_sequence_) return {};
    TRY(duck::Execute(connection, Format("SET GLOBAL memory_limit = '{}B'", request.limit_bytes)));
    malloc_trim(0);
    return {};
  }

  // Interrupts repeatedly until `stop`, because DuckDB clears the interrupt flag at each statement.
  // Some operators never check the flag, so the process exits once every active request is stuck.
  void InterruptQuery(duckdb_connection connection, const std::stop_token& stop) {
    const auto deadline = Clock::now() + kInterruptTimeout;
    bool is_stuck = false;
    do {
      duckdb_interrupt(connection);
      if (!is_stuck && Clock::now() > deadline) {
        is_stuck = true;
        ++stuck_request_count_;
      }
      if (is_stuck && stuck_request_count_ == active_request_count_) _exit(1);
    } while (Sleep(20ms, {.stop_token = stop}));
    if (is_stuck) --stuck_request_count_;
  }

  EngineState& engine_state_;
  std::stop_source shutdown_source_;
  std::atomic<size_t> active_request_count_ = 0;
  std::atomic<size_t> stuck_request_count_ = 0;
  Mutex limit_mutex_;  // Held while the memory limit changes.
  std::atomic<int64_t> limit_sequence_ = 0;
};

}  // namespace

void ServeRequests(EngineState& engine_state) { Server(engine_state).Run(); }

}  // namespace penstock::engine
