#include "access/authorized_connection.h"

#include "access/active_call.h"
#include "access/credentials.h"
#include "access/redaction.h"
#include "base/format.h"
#include "base/text.h"
#include "connector_api/url.h"
#include "http_client/oauth.h"

namespace penstock {
namespace {

constexpr auto kTestTimeout = std::chrono::seconds(30);

size_t GetMaxConcurrency(const Connection& connection, const ConnectorSpec& spec) {
  const Setting& setting = *FindSetting(spec, "max_concurrency");
  const auto setting_entry = connection.settings.find(setting.name);
  const std::string& text =
      setting_entry == connection.settings.end() ? setting.default_value : setting_entry->second;
  return std::max<size_t>(1, ParseNumber<size_t>(text).value_or(1));
}

// Counts the rows read from the source, so that a failed query's audit record has a row count too.
class CountingSink final : public BatchSink {
 public:
  CountingSink(BatchSink& sink, std::optional<int64_t>& row_count)
      : sink_(sink), row_count_(row_count) {}

  Result<> Write(Batch& batch) override {
    row_count_ = row_count_.value_or(0) + static_cast<int64_t>(batch.row_count());
    return sink_.Write(batch);
  }

 private:
  BatchSink& sink_;
  std::optional<int64_t>& row_count_;
};

}  // namespace

void SetAuditedQuery(AuditDetails& audit_details, const QueryRequest& request) {
  audit_details.statement = request.text.empty() ? SerializeJson(request.operation) : request.text;
  audit_details.parameters = request.params.is_null() ? "" : SerializeJson(request.params);
  audit_details.run_id = request.run_id;
}

Result<AuthorizedConnection> AuthorizedConnection::Authorize(ActiveCall& call,
                                                             AuditDetails& audit_details,
                                                             Connection connection,
                                                             const ConnectorSpec& spec,
                                                             Permission permission) {
  SecretStore& secrets = call.control_.secrets_;
  if (call.caller().workspace) {
    // These checks precede secret resolution, so that no production secret is ever resolved.
    TRY(CheckUsableByAgents(connection));
    TRY(CheckGrants(connection, spec.category, permission));
  } else {
    InvalidateCachedSecrets(secrets, connection);
  }
  StringMap resolved_secrets = TRY(ResolveSecrets(secrets, connection, spec));
  ConnectionUse use{.connection = std::make_shared<const Connection>(std::move(connection)),
                    .spec = &spec,
                    .permission = permission};
  call.authorization_.AddUse(use);
  return AuthorizedConnection(call, audit_details, std::move(use), std::move(resolved_secrets));
}

std::unexpected<Error> AuthorizedConnection::MakeUnsupportedError() const {
  return MakeError(code::kCapabilityDenied,
                   Format("Connection {} is of type {}, which does not support this operation.",
                          connection().name, spec().type));
}

Result<std::shared_ptr<const Connection>> AuthorizedConnection::ReauthorizePermission(
    Permission permission) const {
  auto current_connection = TRY(ReauthorizeUse(call_->control_.catalog_, call_->caller(), use_));
  TRY(CheckSameSource(use_, *current_connection));
  if (permission != use_.permission) {
    TRY(CheckGrants(*current_connection, spec().category, permission));
    call_->authorization_.AddUse({use_.connection, use_.spec, permission});
  }
  return current_connection;
}

Error AuthorizedConnection::SanitizeError(const Connection& connection, Error error,
                                          const StringMap& used_secrets, bool is_login) const {
  AccessControl& control = call_->control_;
  // Only a user can renew an OAuth grant, so the error includes the console URL for doing that.
  if (error.code == http_client::kReconnectRequired) {
    if (const auto console_url = control.get_console_url_()) {
      const std::string url = Format("{}/connections/{}", *console_url, connection.id);
      error.next_actions = {Format("To reconnect, its owner opens {} and chooses Authorize.", url)};
      error.details = SerializeJson({{"reconnect_url", url}});
    }
  }
  const auto redact_secrets = [&](const StringMap& secrets) {
    error = is_login ? RedactLoginError(std::move(error), secrets, connection.settings)
                     : RedactQueryError(std::move(error), secrets);
  };
  redact_secrets(used_secrets);
  // An edit or an OAuth refresh may have replaced a secret since `used_secrets` was resolved.
  const auto current_secrets = ResolveSecrets(control.secrets_, connection, spec());
  if (current_secrets && *current_secrets != used_secrets) redact_secrets(*current_secrets);
  return error;
}

Result<std::unique_ptr<Session>> AuthorizedConnection::OpenSession(const Connection& connection,
                                                                   const Context& context) const {
  AccessControl& control = call_->control_;
  const ConnectionConfig config =
      TRY(ResolveConnectionConfig(control.catalog_, control.secrets_, connection, spec()));
  // The call may have been revoked during the keyring read, which can be slow.
  TRY(context.CheckActive());
  auto session = spec().open(config, context);
  if (session) return session;
  Error error =
      SanitizeError(connection, std::move(session).error(), config.secrets, /*is_login=*/true);
  InvalidateCachedSecrets(control.secrets_, connection);
  return std::unexpected(std::move(error));
}

// A call that uses several connections, such as a search, gets one audit record for each use.
Result<> AuthorizedConnection::RunAudited(const std::function<Result<>()>& operation) const {
  if (audit_details_->connection == connection().name) {
    TRY(call_->BeginAudit(*audit_details_, connection().id));
    return operation();
  }
  AuditLog& audit_log = call_->control_.audit_log_;
  AuditRecord record =
      call_->MakeRecord({.connection = connection().name, .detail = audit_details_->detail});
  record.connection_id = connection().id;
  TRY(audit_log.AddRecord(record));
  const auto start = Clock::now();
  Result<> result = operation();
  SetAuditOutcome(record, result ? nullptr : &result.error(), start);
  audit_log.UpdateRecord(std::move(record));
  return result;
}

Result<> AuthorizedConnection::RunWithSession(Permission permission, SessionMode mode,
                                              const Context& context,
                                              const SessionOperation& operation) const {
  SessionPools& pools = call_->control_.pools_;
  const size_t slot_count = GetMaxConcurrency(connection(), spec());
  auto immediate_lease = pools.TryAcquireLease(connection(), slot_count);
  const bool is_queued = !immediate_lease && mode != SessionMode::kPooledNoWait;
  auto lease = is_queued ? pools.AcquireLease(connection(), slot_count, context)
                         : std::move(immediate_lease);
  // This also runs after a cancelled wait, so that a queued call fails with the same error as a new
  // call.
  if (is_queued) TRY(call_->VerifyCaller());
  const auto current_connection = TRY(ReauthorizePermission(permission));
  if (!lease) return std::unexpected(std::move(lease).error());
  TRY(context.CheckActive());

  return RunAudited([&]() -> Result<> {
    // The lease does not own the session during `operation`, so that an exception cannot return a
    // partly used session to the pool.
    std::unique_ptr<Session> session = lease->AcquireIdleSession(current_connection->revision);
    if (mode == SessionMode::kNew) session.reset();
    Result<> result;
    if (session) {
      result = operation(*session);
      if (!result && result.error().retryable) session.reset();
    }
    if (!session) {
      session = TRY(OpenSession(*current_connection, context));
      result = operation(*session);
    }
    // A session is not pooled if agents cannot use the connection, or if its test failed.
    if (CheckUsableByAgents(*current_connection) && (result || mode != SessionMode::kNew)) {
      lease->session = std::move(session);
    }
    if (result) return {};
    return std::unexpected(SanitizeError(*current_connection, std::move(result).error(), secrets_,
                                         mode == SessionMode::kNew));
  });
}

Result<ConnectionTestResult> AuthorizedConnection::TestConnection(const Context& context) const {
  const Context timeout_context = context.WithTimeout(kTestTimeout);
  return CallSession<Session>(
      use_.permission, timeout_context,
      [&](Session& session) { return session.TestConnection(timeout_context); }, SessionMode::kNew);
}

Result<QueryOutcome> AuthorizedConnection::ExecuteQuery(QueryRequest request, BatchSink& sink,
                                                        const Context& context) const {
  if (audit_details_->statement.empty()) {
    return MakeError(code::kInternal, "The query's statement is missing from its audit record.");
  }
  if (!request.row_limit) {
    request.with_spare_session = [&](const std::function<void(Session&)>& operation) {
      const auto run_on_session = [&](Session& session) {
        operation(session);
        return Result<>();
      };
      return RunWithSession(Permission::kQuery, SessionMode::kPooledNoWait, context, run_on_session)
          .has_value();
    };
  }
  std::optional<int64_t> row_count;
  CountingSink counting_sink(sink, row_count);
  auto result = CallSession<DatabaseSession>(
      Permission::kQuery, context,
      [&](DatabaseSession& session) { return session.Query(request, counting_sink, context); });
  audit_details_->row_count = row_count;
  return result;
}

Result<std::vector<std::string>> AuthorizedConnection::ListDatabases(const Context& context) const {
  return CallSession<DatabaseSession>(
      Permission::kDescribe, context,
      [&](DatabaseSession& session) { return session.ListDatabases(context); });
}

Result<std::vector<TableInfo>> AuthorizedConnection::ListTables(const TableFilter& filter,
                                                                const Context& context) const {
  return CallSession<DatabaseSession>(
      Permission::kDescribe, context,
      [&](DatabaseSession& session) { return session.ListTables(filter, context); });
}

Result<CloudIdentity> AuthorizedConnection::GetIdentity(const Context& context) const {
  return CallSession<CloudSession>(Permission::kIdentity, context, [&](CloudSession& session) {
    return session.GetIdentity(context);
  });
}

Result<std::vector<std::string>> AuthorizedConnection::ListResources(
    const std::function<Result<>(const CloudResource&)>& visit, const Context& context) const {
  return CallSession<CloudSession>(Permission::kInventory, context, [&](CloudSession& session) {
    return session.ListResources(visit, context);
  });
}

Result<std::optional<std::vector<std::string>>> AuthorizedStorageSession::ListBuckets(
    const Context& context) {
  return access_.CallSession<StorageSession>(
      Permission::kBrowse, context,
      [&](StorageSession& session) { return session.ListBuckets(context); });
}

Result<> AuthorizedStorageSession::ListDirectory(const std::string& directory,
                                                 const std::function<bool(RemoteEntry)>& visit,
                                                 const Context& context) {
  return access_.CallSession<StorageSession>(
      Permission::kBrowse, context,
      [&](StorageSession& session) { return session.ListDirectory(directory, visit, context); });
}

// Every storage operation starts with `Stat`, so it requires only that operation's own grant.
Result<RemoteEntry> AuthorizedStorageSession::Stat(const std::string& path,
                                                   const Context& context) {
  return access_.CallSession<StorageSession>(
      access_.use_.permission, context,
      [&](StorageSession& session) { return session.Stat(path, context); });
}

Result<> AuthorizedStorageSession::Download(const RemoteEntry& file, int fd,
                                            std::optional<uint64_t> max_bytes,
                                            const Context& context) {
  return access_.CallSession<StorageSession>(
      Permission::kDownload, context,
      [&](StorageSession& session) { return session.Download(file, fd, max_bytes, context); });
}

Result<RemoteEntry> AuthorizedStorageSession::Upload(int fd, uint64_t size, const std::string& path,
                                                     const ReplacePolicy& replace,
                                                     std::vector<std::string>& warnings,
                                                     const Context& context) {
  return access_.CallSession<StorageSession>(
      Permission::kUpload, context, [&](StorageSession& session) {
        return session.Upload(fd, size, path, replace, warnings, context);
      });
}

}  // namespace penstock
