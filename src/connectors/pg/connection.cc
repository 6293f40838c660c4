#include "connectors/pg/connection.h"

#include <openssl/ssl.h>

#include <array>

#include "base/format.h"
#include "columnar/batch.h"
#include "connector_api/run_tag.h"
#include "connectors/pg/buffers.h"

namespace penstock::connectors::pg {
namespace {

using namespace std::chrono_literals;

// Draining a short result is faster than a cancel request, which needs a new connection.
constexpr auto kDrainTimeout = 2ms;
constexpr auto kCancelTimeout = 5s;
constexpr auto kCancelRetryInterval = 500ms;

constexpr const char* kServerSettingsQuery =
    "SELECT pg_catalog.pg_backend_pid(), (1000 * extract(epoch FROM "
    "pg_catalog.current_setting('statement_timeout')::interval))::bigint";
// The lexer and the text decoders require these settings. TimeZone keeps the server's default.
constexpr std::array kSessionSettings = {"standard_conforming_strings = on", "DateStyle = ISO",
                                         "IntervalStyle = postgres", "extra_float_digits = 3",
                                         "bytea_output = hex"};
// Lets the server detect that the broker was killed. Not every server supports this setting.
constexpr const char* kClientCheckSetting = "client_connection_check_interval = 1000";

// Each value gets the type that it would have as a literal. The server infers the type of a string.
struct ParameterArrays {
  explicit ParameterArrays(std::span<const sql::Value> values) {
    for (const sql::Value& value : values) {
      using enum sql::Value::Kind;
      const Oid integer_oid = ParseNumber<int32_t>(value.text) ? 23 : 20;
      types.push_back(value.kind == kBoolean   ? 16
                      : value.kind == kBytes   ? 17
                      : value.kind == kInteger ? integer_oid
                      : value.kind == kDecimal ? 1700
                                               : 0);
      texts.push_back(value.kind == kNull ? nullptr : value.text.c_str());
      lengths.push_back(static_cast<int>(value.text.size()));
      formats.push_back(value.kind == kBytes ? 1 : 0);
    }
  }
  int GetCount() const { return static_cast<int>(types.size()); }

  std::vector<Oid> types;
  std::vector<const char*> texts;
  std::vector<int> lengths;
  std::vector<int> formats;
};

}  // namespace

Result<Connection> Connection::Open(const ConnectionConfig& config, const Context& context) {
  const Context connect_context = WithConnectTimeout(config, context);
  Route route = TRY(Route::Resolve(config, connect_context));
  ConnectionHandle handle = TRY(Connect(config, route, connect_context));
  Connection connection(std::move(route), std::move(handle));
  connection.CheckStatus(PQsetnonblocking(connection.handle_.get(), 1) == 0 ? 1 : 0);
  connection.CheckStatus(PQenterPipelineMode(connection.handle_.get()));
  // Waiting for a pooler to assign a server is not limited by `connect_timeout`.
  TRY(connection.LoadServerSettings(context));
  return connection;
}

Result<> Connection::LoadServerSettings(const Context& context) {
  QueueStatement(kServerSettingsQuery);
  QueueStatement("SELECT pg_catalog.set_config('client_connection_check_interval', '1000', true)");
  TRY(SubmitPipeline(TransactionMode::kKeepOpen, context));
  const Reply reply = TRY(ReadReply(context));
  const bool supports_client_check = ReadReply(context).has_value();
  TRY(DrainReplies(context));
  // A pooler reports a synthetic backend process id at login.
  is_pooled_ = reply.GetInteger(0, 0) != PQbackendPID(handle_.get());
  role_timeout_millis_ = reply.GetInteger(0, 1);
  settings_.assign(kSessionSettings.begin(), kSessionSettings.end());
  if (supports_client_check) settings_.push_back(kClientCheckSetting);
  // A SQL_ASCII database stores arbitrary bytes, and fails to send invalid UTF-8 to a UTF8 client.
  if (GetServerEncoding() == "SQL_ASCII") settings_.push_back("client_encoding = SQL_ASCII");
  is_rolled_back_ = true;
  return {};
}

std::string_view Connection::GetServerEncoding() const {
  const char* encoding = PQparameterStatus(handle_.get(), "server_encoding");
  return encoding == nullptr ? "UTF8" : encoding;
}

// A trailing comment shifts no error position, and a planner hint remains the first comment. The
// newline terminates a final `--` comment.
void Connection::SetRunOptions(std::string_view run_id, size_t max_row_bytes) {
  run_comment_ = run_id.empty() ? "" : Format("\n/* {} */", FormatRunTag(run_id));
  max_row_bytes_ = max_row_bytes;
}

void Connection::CopyRunOptions(const Connection& other) {
  run_comment_ = other.run_comment_;
  max_row_bytes_ = other.max_row_bytes_;
}

// Uses SET because, unlike a SELECT of `set_config`, it does not take a snapshot.
void Connection::QueueSettings(int64_t timeout_millis) {
  const char* scope = is_pooled_ ? "LOCAL" : "SESSION";
  QueueStatement(Format("SET {} statement_timeout = {}", scope, timeout_millis));
  if (!is_pooled_ && session_timeout_millis_ != 0) return;
  for (const char* setting : settings_) QueueStatement(Format("SET {} {}", scope, setting));
}

Result<> Connection::BeginTransaction(const Context& context, Isolation isolation) {
  TRY(context.CheckActive());
  has_server_replied_ = false;
  TRY(DrainReplies(context));
  if (!is_rolled_back_) return MakeConnectionLostError();

  // The timeout is rounded up to seconds, so that calls with the same limit reuse the setting, and
  // it expires after the client's cancel request. A lower `statement_timeout` of the role is kept.
  const int64_t seconds =
      std::chrono::ceil<std::chrono::seconds>(context.GetRemainingTime()).count();
  int64_t timeout = std::min<int64_t>(seconds * 1000 + 500, INT32_MAX);
  if (role_timeout_millis_ > 0) timeout = std::min(timeout, role_timeout_millis_);
  if (!is_pooled_ && timeout != session_timeout_millis_) {
    QueueSettings(timeout);
    QueueSync();
    session_timeout_millis_ = timeout;
  }
  QueueStatement(isolation == Isolation::kStatement
                     ? "BEGIN ISOLATION LEVEL READ COMMITTED, READ ONLY"
                     : "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY");
  // The early reply distinguishes an already closed connection from one lost during the query.
  CheckStatus(PQsendFlushRequest(handle_.get()));
  if (is_pooled_) QueueSettings(timeout);
  preamble_reply_count_ = std::exchange(pending_statement_count_, 0) + pending_sync_count_;
  is_transaction_open_ = true;
  return {};
}

void Connection::QueueStatement(const std::string& sql, std::span<const sql::Value> values,
                                bool is_binary) {
  const ParameterArrays parameters(values);
  CheckStatus(PQsendQueryParams(handle_.get(), sql.c_str(), parameters.GetCount(),
                                parameters.types.data(), parameters.texts.data(),
                                parameters.lengths.data(), parameters.formats.data(),
                                is_binary ? 1 : 0));
  ++pending_statement_count_;
}

void Connection::QueueDescribe(const sql::Statement& statement) {
  const ParameterArrays parameters(statement.values);
  CheckStatus(PQsendPrepare(handle_.get(), "", (statement.text + run_comment_).c_str(),
                            parameters.GetCount(), parameters.types.data()));
  CheckStatus(PQsendDescribePrepared(handle_.get(), ""));
  pending_statement_count_ += 2;
}

void Connection::QueueSync() {
  CheckStatus(PQsendPipelineSync(handle_.get()));
  ++pending_sync_count_;
}

// These follow a sync, because an error skips all statements up to the next sync. No sync separates
// the two, so a pooler runs them on one server session. Advisory locks survive a rollback.
void Connection::QueueRollback() {
  QueueStatement("ROLLBACK");
  QueueStatement("SELECT pg_catalog.pg_advisory_unlock_all()");
  pending_statement_count_ -= 2;
  QueueSync();
  is_transaction_open_ = false;
}

std::unexpected<Error> Connection::MakeConnectionLostError() {
  is_broken_ = true;
  const std::string_view message = PQerrorMessage(handle_.get());
  auto failure = MakeError(
      code::kUnreachable,
      Format("The connection to the server was lost: {}", message.substr(0, message.find('\n'))),
      {"Run the query again; a new connection will be made."});
  failure.error().retryable = !has_server_replied_;
  return failure;
}

Result<> Connection::Flush(const Context& context) {
  while (true) {
    const int flush_status = is_broken_ ? -1 : PQflush(handle_.get());
    if (flush_status == 0) return {};
    if (flush_status < 0) return MakeConnectionLostError();
    if (auto ready = WaitUntilReady(PQsocket(handle_.get()), POLLIN | POLLOUT, context); !ready) {
      is_broken_ = true;
      return std::unexpected(std::move(ready).error());
    }
    CheckStatus(PQconsumeInput(handle_.get()));
  }
}

Result<> Connection::WaitForReply(const Context& context) {
  PGconn* handle = handle_.get();
  while (!is_broken_ && PQisBusy(handle) == 1) {
    if (GetPendingMessageBytes(handle) > max_row_bytes_) {
      is_broken_ = true;
      return MakeOversizedRowError(max_row_bytes_);
    }
    LimitChunk(handle, chunk_rows_, Batch::kTargetBytes);
    // A proxy's TLS record can exceed one libpq read, leaving data buffered but the socket
    // unreadable.
    const auto* tls = static_cast<const SSL*>(PQsslStruct(handle, "OpenSSL"));
    if (tls == nullptr || SSL_pending(tls) == 0)
      TRY(WaitUntilReady(PQsocket(handle), POLLIN, context));
    CheckStatus(PQconsumeInput(handle));
  }
  if (is_broken_) return MakeConnectionLostError();
  return {};
}

// Returns the next reply. `WaitForReply` must have succeeded first.
Reply Connection::PopReply() {
  Reply reply(PQgetResult(handle_.get()));
  const ExecStatusType status = reply.GetStatus();
  if (reply.get() == nullptr || status == PGRES_COPY_OUT || status == PGRES_COPY_IN ||
      status == PGRES_COPY_BOTH || PQstatus(handle_.get()) == CONNECTION_BAD) {
    is_broken_ = true;
  } else if (status == PGRES_PIPELINE_SYNC) {
    --pending_sync_count_;
  } else if (status != PGRES_TUPLES_CHUNK) {
    is_rolled_back_ = status == PGRES_TUPLES_OK;
    PQclear(PQgetResult(handle_.get()));  // The null that ends each statement's replies.
  }
  return reply;
}

Result<> Connection::SubmitPipeline(TransactionMode mode, const Context& context, int chunk_rows) {
  QueueSync();
  if (mode == TransactionMode::kRollBack) QueueRollback();
  TRY(Flush(context));
  for (; preamble_reply_count_ > 0; --preamble_reply_count_) {
    TRY(WaitForReply(context));
    const Reply reply = PopReply();
    if (reply.GetStatus() == PGRES_FATAL_ERROR) {
      is_broken_ = true;
      Error error = reply.ToError("");
      error.retryable = !has_server_replied_ && error.code == code::kUnreachable;
      return std::unexpected(std::move(error));
    }
    has_server_replied_ = true;
  }
  preamble_reply_count_ = 1;  // The reply to the sync queued above.
  chunk_rows_ = chunk_rows;
  if (chunk_rows > 0) CheckStatus(PQsetChunkedRowsMode(handle_.get(), chunk_rows));
  return {};
}

Result<Reply> Connection::ReadReply(const Context& context, std::string_view sql) {
  TRY(WaitForReply(context));
  Reply reply = PopReply();
  if (reply.GetStatus() == PGRES_TUPLES_CHUNK) return reply;
  --pending_statement_count_;
  if (reply.GetStatus() == PGRES_TUPLES_OK || reply.GetStatus() == PGRES_COMMAND_OK) return reply;
  pending_statement_count_ = 0;
  Error error = reply.ToError(sql);
  is_broken_ |= error.code == code::kUnreachable;
  TRY(context.CheckActive());
  return std::unexpected(std::move(error));
}

Result<> Connection::DrainReplies(const Context& context) {
  while (pending_sync_count_ > 0) {
    TRY(WaitForReply(context));
    if (PopReply().GetStatus() == PGRES_TUPLES_CHUNK) TRY(context.CheckActive());
  }
  pending_statement_count_ = preamble_reply_count_ = 0;
  if (is_broken_) return MakeConnectionLostError();
  return {};
}

// A cancel that arrives between two statements is ignored, so it is repeated.
void Connection::CancelStatement() {
  // If the pooler has not assigned a server session yet, there is no statement to cancel.
  is_broken_ |= is_pooled_ && !has_server_replied_;
  const Context cancel_context = Context().WithTimeout(kCancelTimeout);
  for (Clock::duration drain_timeout = kDrainTimeout;
       !DrainReplies(cancel_context.WithTimeout(drain_timeout));
       drain_timeout = kCancelRetryInterval) {
    if (is_broken_ || !SendCancel(handle_.get(), cancel_context)) {
      is_broken_ = true;
      return;
    }
  }
}

void Connection::EndTransaction() {
  if (is_transaction_open_) QueueRollback();
  if (Flush(Context().WithTimeout(kCancelTimeout)) && pending_statement_count_ > 0)
    CancelStatement();
  // On a broken connection, closing the socket ends the server's transaction.
  if (is_broken_) handle_.reset();
}

Result<Reply> Connection::FetchLastReply(TransactionMode mode, const Context& context) {
  TRY(SubmitPipeline(mode, context));
  while (pending_statement_count_ > 1) TRY(ReadReply(context));
  return ReadReply(context);
}

bool Connection::IsReusable() {
  if (!is_broken_) CheckStatus(PQconsumeInput(handle_.get()));
  while (!is_broken_ && pending_sync_count_ > 0 && PQisBusy(handle_.get()) == 0) PopReply();
  return !is_broken_ && (pending_sync_count_ > 0 || is_rolled_back_) &&
         GetBufferBytes(handle_.get()) <= kMaxIdleBufferBytes;
}

}  // namespace penstock::connectors::pg
