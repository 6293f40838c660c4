#pragma once

#include <functional>

#include "access/audit_details.h"
#include "access/authorization.h"
#include "connector_api/cloud.h"
#include "connector_api/database.h"
#include "connector_api/storage.h"

namespace penstock {

class ActiveCall;

// Copies the statement, the parameters and the run id of `request` into `audit_details`. Call
// it before authorization where possible, so that the record of a refused call has them too.
void SetAuditedQuery(AuditDetails& audit_details, const QueryRequest& request);

// Authorization to use one connection for one call, and the only path to a source's rows, schema
// and files. Each method waits for one of the connection's `max_concurrency` slots, reauthorizes,
// commits the audit record, and only then uses a session. Secrets are redacted from errors.
// Thread-safe, except for `ExecuteQuery`.
class AuthorizedConnection {
 public:
  // Validates `connection`, which must be freshly read from the catalog, and resolves its secrets.
  // `call` and `audit_details` must outlive the result. For an agent, `connection` must be assigned
  // to its workspace; for a user, it must be one that the user may manage.
  static Result<AuthorizedConnection> Authorize(ActiveCall& call, AuditDetails& audit_details,
                                                Connection connection, const ConnectorSpec& spec,
                                                Permission permission);

  const Connection& connection() const { return *use_.connection; }
  const ConnectorSpec& spec() const { return *use_.spec; }

  // Opens a new session instead of a pooled one, so that the test also verifies the login.
  Result<ConnectionTestResult> TestConnection(const Context& context) const;

  // These forward to `DatabaseSession`. `ExecuteQuery` fails unless `SetAuditedQuery` was called.
  Result<QueryOutcome> ExecuteQuery(QueryRequest request, BatchSink& sink,
                                    const Context& context) const;
  Result<std::vector<std::string>> ListDatabases(const Context& context) const;
  Result<std::vector<TableInfo>> ListTables(const TableFilter& filter,
                                            const Context& context) const;

  // These forward to `CloudSession`.
  Result<CloudIdentity> GetIdentity(const Context& context) const;
  Result<std::vector<std::string>> ListResources(
      const std::function<Result<>(const CloudResource&)>& visit, const Context& context) const;

 private:
  friend class AuthorizedStorageSession;
  enum class SessionMode {
    kPooled,
    kNew,
    kPooledNoWait,  // Like `kPooled`, but fails immediately if no slot is free.
  };
  using SessionOperation = std::function<Result<>(Session&)>;

  AuthorizedConnection(ActiveCall& call, AuditDetails& audit_details, ConnectionUse use,
                       StringMap secrets)
      : call_(&call),
        audit_details_(&audit_details),
        use_(std::move(use)),
        secrets_(std::move(secrets)) {}

  // Checks `permission` in addition to the one passed to `Authorize`, then runs `operation`.
  template <class Interface, class Operation,
            class OperationResult = std::invoke_result_t<Operation, Interface&>>
  OperationResult CallSession(Permission permission, const Context& context, Operation operation,
                              SessionMode mode = SessionMode::kPooled) const {
    std::optional<OperationResult> result;
    TRY(RunWithSession(permission, mode, context, [&](Session& session) -> Result<> {
      auto* implementation = dynamic_cast<Interface*>(&session);
      if (implementation == nullptr) return MakeUnsupportedError();
      result.emplace(operation(*implementation));
      if (!*result) return std::unexpected(result->error());
      return {};
    }));
    return *std::move(result);
  }

  std::unexpected<Error> MakeUnsupportedError() const;
  Result<std::shared_ptr<const Connection>> ReauthorizePermission(Permission permission) const;
  Result<> RunWithSession(Permission permission, SessionMode mode, const Context& context,
                          const SessionOperation& operation) const;
  Result<> RunAudited(const std::function<Result<>()>& operation) const;
  Result<std::unique_ptr<Session>> OpenSession(const Connection& connection,
                                               const Context& context) const;
  Error SanitizeError(const Connection& connection, Error error, const StringMap& used_secrets,
                      bool is_login) const;

  ActiveCall* call_;
  AuditDetails* audit_details_;
  ConnectionUse use_;
  StringMap secrets_;  // Used only to redact errors.
};

// A `StorageSession` that forwards to an `AuthorizedConnection`. Each method also requires its own
// grant, so that no operation can list names without the `list` grant.
class AuthorizedStorageSession final : public StorageSession {
 public:
  explicit AuthorizedStorageSession(AuthorizedConnection access) : access_(std::move(access)) {}

  const Connection& connection() const { return access_.connection(); }

  Result<ConnectionTestResult> TestConnection(const Context& context) override {
    return access_.TestConnection(context);
  }
  Result<std::optional<std::vector<std::string>>> ListBuckets(const Context& context) override;
  Result<> ListDirectory(const std::string& directory,
                         const std::function<bool(RemoteEntry)>& visit,
                         const Context& context) override;
  Result<RemoteEntry> Stat(const std::string& path, const Context& context) override;
  Result<> Download(const RemoteEntry& file, int fd, std::optional<uint64_t> max_bytes,
                    const Context& context) override;
  Result<RemoteEntry> Upload(int fd, uint64_t size, const std::string& path,
                             const ReplacePolicy& replace, std::vector<std::string>& warnings,
                             const Context& context) override;

 private:
  AuthorizedConnection access_;
};

}  // namespace penstock
