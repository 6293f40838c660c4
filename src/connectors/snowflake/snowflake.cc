#include <future>

#include "base/format.h"
#include "base/handle.h"
#include "base/text.h"
#include "connector_api/statement.h"
#include "connectors/snowflake/account.h"
#include "connectors/snowflake/dialect.h"
#include "connectors/snowflake/schema.h"
#include "connectors/snowflake/server_session.h"

namespace penstock::connectors::snowflake {
namespace {

constexpr std::string_view kSyntax =
#include "connectors/snowflake/SYNTAX.md.inc"
    ;

Result<ConnectionTestResult> RunConnectionTest(ServerSession& session, const Context& context) {
  const http_client::TextRows identity =
      TRY(session.ReadRows("SELECT CURRENT_VERSION() AS version, CURRENT_USER() AS name, "
                           "CURRENT_ROLE() AS role, CURRENT_WAREHOUSE() AS warehouse",
                           context));
  const auto get_value = [&](std::string_view name) {
    return JoinStrings(identity.GetColumnCells(name), "");
  };
  ConnectionTestResult result{
      .message = Format("Connected to Snowflake {} as {}, with the role {}.", get_value("version"),
                        get_value("name"), get_value("role"))};
  if (get_value("warehouse").empty()) {
    result.warnings.emplace_back("No warehouse is in use, so queries of tables will fail.");
  }
  if (get_value("role").ends_with("ADMIN")) {
    result.warnings.push_back(
        Format("The role {} is privileged, and Snowflake has no read-only transaction. Use a "
               "read-only role.",
               get_value("role")));
  }
  return result;
}

// Only the HTTP connections are kept between calls. Each call has a server session of its own,
// because Snowflake cannot reset one, and a query can read an earlier query's rows from its session
// with RESULT_SCAN(LAST_QUERY_ID()).
class SnowflakeSession final : public DatabaseSession {
 public:
  SnowflakeSession(Account account, std::string database)
      : account_(std::move(account)), database_(std::move(database)), client_(account_.service) {}

  Result<ConnectionTestResult> TestConnection(const Context& context) override {
    return RunInSession<ConnectionTestResult>(
        context, [&](ServerSession& session) { return RunConnectionTest(session, context); });
  }

  Result<QueryOutcome> Query(const QueryRequest& request, BatchSink& sink,
                             const Context& context) override {
    const sql::Statement statement = TRY(BindAndGuardStatement(request, kDialect));
    return RunInSession<QueryOutcome>(context, [&](ServerSession& session) {
      return session.ExecuteStatement(statement, request.run_id, request.row_limit, sink, context);
    });
  }

  Result<std::vector<std::string>> ListDatabases(const Context& context) override {
    return RunInSession<std::vector<std::string>>(
        context, [&](ServerSession& session) { return ReadDatabaseNames(session, context); });
  }

  Result<std::vector<TableInfo>> ListTables(const TableFilter& filter,
                                            const Context& context) override {
    return RunInSession<std::vector<TableInfo>>(context, [&](ServerSession& session) {
      return ReadDatabaseTables(session, filter, database_, context);
    });
  }

 private:
  template <class T>
  Result<T> RunInSession(const Context& context, const auto& work) {
    auto session = std::make_unique<ServerSession>(client_, account_);
    TRY(session->LogIn(context));
    Result<T> outcome = work(*session);
    // The call's reply does not wait for the logout. The session is freed when the logout ends.
    logout_ = std::async(std::launch::async, [session = std::move(session)] mutable {
      std::exchange(session, nullptr)->LogOut();
    });
    return outcome;
  }

  const Account account_;
  const std::string database_;
  http_client::Client client_;
  std::future<void> logout_;  // Replacing or destroying it waits for it, so it is declared last.
};

Result<std::unique_ptr<DatabaseSession>> OpenSession(const ConnectionConfig& config,
                                                     const Context& /*context*/) {
  Account account = TRY(ReadAccount(config));
  return std::make_unique<SnowflakeSession>(std::move(account), GetObjectName(config, "database"));
}

}  // namespace

std::vector<ConnectorSpec> Declare() {
  return {{.type = "snowflake",
           .label = "Snowflake",
           .keywords = {"warehouse"},
           .settings = BuildSettings(),
           .dialect = &kDialect,
           .syntax = kSyntax,
           .open = OpenSession,
           .prepare = PrepareSettings}};
}

}  // namespace penstock::connectors::snowflake
