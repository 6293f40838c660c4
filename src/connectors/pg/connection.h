#pragma once

#include <span>

#include "connector_api/row_limit.h"
#include "connectors/pg/connect.h"
#include "connectors/pg/reply.h"
#include "sql/parameters.h"

namespace penstock::connectors::pg {

// One connection in pipeline mode, on which every statement runs inside a read-only transaction
// that is rolled back. This is the second layer of the read-only guard.
//
// BEGIN, the statements and ROLLBACK are sent together, so they cost one round trip:
//   BeginTransaction; QueueStatement...; SubmitPipeline(kRollBack); ReadReply...; EndTransaction
// With `kKeepOpen`, more statements can be queued after every reply has been read. Each
// `BeginTransaction` must be followed by `EndTransaction`.
class Connection {
 public:
  enum class TransactionMode { kKeepOpen, kRollBack };
  enum class Isolation { kStatement, kTransaction };  // The scope of one snapshot.

  static Result<Connection> Open(const ConnectionConfig& config, const Context& context);

  // Applies to later statements. `run_id` may be empty. A row of more than `max_row_bytes` fails
  // when its header arrives, and closes the connection.
  void SetRunOptions(std::string_view run_id, size_t max_row_bytes);
  void CopyRunOptions(const Connection& other);

  Result<> BeginTransaction(const Context& context, Isolation isolation = Isolation::kStatement);
  void QueueStatement(const std::string& sql, std::span<const sql::Value> values = {},
                      bool is_binary = false);
  // Queues a user's statement, with the run id comment from `SetRunOptions` appended.
  void QueueTaggedStatement(const std::string& sql, std::span<const sql::Value> values,
                            bool is_binary) {
    QueueStatement(sql + run_comment_, values, is_binary);
  }
  // Describes `statement` without running it. Produces an empty reply, then one with its columns.
  void QueueDescribe(const sql::Statement& statement);
  // If `chunk_rows` is positive, the first statement's rows arrive in replies of that many rows.
  Result<> SubmitPipeline(TransactionMode mode, const Context& context, int chunk_rows = 0);
  // Returns the next reply. An error is the last reply, and reports its line and column in `sql`.
  Result<Reply> ReadReply(const Context& context, std::string_view sql = "");
  // Cancels any running statement, and sends ROLLBACK without waiting for its reply.
  void EndTransaction();

  // Calls `SubmitPipeline`, and returns the reply of the last queued statement.
  Result<Reply> FetchLastReply(TransactionMode mode, const Context& context);

  bool IsReusable();
  int GetServerVersion() const { return PQserverVersion(handle_.get()); }
  std::string_view GetServerEncoding() const;
  std::string DescribeRoute() const {
    return route_.DescribeTransport(PQsslInUse(handle_.get()) == 1);
  }

 private:
  Connection(Route route, ConnectionHandle handle)
      : route_(std::move(route)), handle_(std::move(handle)) {}

  Result<> LoadServerSettings(const Context& context);
  void QueueSettings(int64_t timeout_millis);
  void QueueSync();
  void QueueRollback();
  void CheckStatus(int status) { is_broken_ |= status != 1; }
  std::unexpected<Error> MakeConnectionLostError();
  Result<> Flush(const Context& context);
  Result<> WaitForReply(const Context& context);
  Reply PopReply();
  Result<> DrainReplies(const Context& context);
  void CancelStatement();

  Route route_;
  ConnectionHandle handle_;
  // Behind a pooler the server session is shared, so settings are applied for each transaction.
  bool is_pooled_ = true;
  std::vector<const char*> settings_;
  int64_t role_timeout_millis_ = 0;
  int64_t session_timeout_millis_ = 0;

  std::string run_comment_;
  size_t max_row_bytes_ = kMaxRowBytes;
  int chunk_rows_ = 0;

  bool is_broken_ = false;
  bool is_transaction_open_ =
      false;                         // A transaction has begun, and its rollback is not queued yet.
  bool has_server_replied_ = false;  // The server has replied in this transaction.
  bool is_rolled_back_ = true;       // The last reply was the successful end of a rollback.
  int preamble_reply_count_ = 0;     // Internal replies to skip before the caller's.
  int pending_statement_count_ = 0;  // The caller's statements that have not completed.
  int pending_sync_count_ = 0;
};

}  // namespace penstock::connectors::pg
