#include <mysqld_error.h>

#include "base/data_directory.h"
#include "base/format.h"
#include "base/text.h"
#include "connector_api/row_limit.h"
#include "connector_api/run_tag.h"
#include "connectors/mysql/dialect.h"
#include "connectors/mysql/query.h"
#include "connectors/mysql/schema.h"
#include "connectors/mysql/server_profile.h"
#include "sql/explain.h"

namespace penstock::connectors::mysql {
namespace {

constexpr auto kCleanupTimeout = std::chrono::seconds(5);

struct CallOptions {
  std::optional<uint64_t> select_limit;
  size_t max_row_bytes = kMaxRowBytes;
  std::string_view comment;  // Appended to the session's SET statement.
};

class MysqlSession : public DatabaseSession {
 public:
  MysqlSession(ConnectionConfig config, Route route, std::unique_ptr<Client> client,
               ServerProfile profile)
      : config_(std::move(config)),
        route_(std::move(route)),
        client_(std::move(client)),
        profile_(std::move(profile)) {}

  Result<ConnectionTestResult> TestConnection(const Context& context) override {
    auto write_privileges =
        TRY(RunReadOnly(context, {}, [&] { return ListWritePrivileges(*client_); }));
    const std::string& user = config_.GetSetting("user");
    ConnectionTestResult result{
        Format("Connected to {} as {}{}.", profile_.product, user,
               route_.DescribeTransport(mysql_get_ssl_cipher(client_->handle()) != nullptr))};
    if (write_privileges.empty()) return result;
    if (write_privileges.size() > 6) {
      write_privileges.resize(6);
      write_privileges.back() = "and more";
    }
    result.warnings.push_back(
        Format("The user {} is privileged ({}). Penstock rejects writes, but only the account's "
               "privileges restrict a stored function: use an account with only SELECT.",
               user, JoinStrings(write_privileges, ", ")));
    return result;
  }

  Result<QueryOutcome> Query(const QueryRequest& request, BatchSink& sink,
                             const Context& context) override {
    sql::Statement statement = TRY(profile_.PrepareStatement(request));
    // A leading comment changes no line number or excerpt in the server's errors. The query cache
    // is keyed by the statement text, so with a query cache only the preceding SET has the comment.
    const std::string comment =
        request.run_id.empty() ? "" : Format("/* {} */ ", FormatRunTag(request.run_id));
    // sql_select_limit would change the plan that EXPLAIN reports.
    const bool is_explain = request.row_limit && sql::IsExplain(statement.text, kDialect);
    const CallOptions options{.select_limit = is_explain ? std::nullopt : request.row_limit,
                              .max_row_bytes = GetMaxRowBytes(request),
                              .comment = comment};
    if (!profile_.has_query_cache) statement.text.insert(0, comment);
    for (std::string& warning : TRY(RunReadOnly(context, options, [&] {
           return RunStatement(*client_, profile_, statement, request.row_limit, sink, context);
         }))) {
      statement.warnings.push_back(std::move(warning));
    }
    return QueryOutcome{.warnings = std::move(statement.warnings)};
  }

  Result<std::vector<std::string>> ListDatabases(const Context& context) override {
    return RunReadOnly(context, {},
                       [&] { return ReadDatabaseNames(*client_, config_.GetSetting("database")); });
  }

  Result<std::vector<TableInfo>> ListTables(const TableFilter& filter,
                                            const Context& context) override {
    TableFilter qualified_filter = filter;
    if (qualified_filter.database.empty())
      qualified_filter.database = config_.GetSetting("database");
    return RunReadOnly(context, {}, [&] { return ReadTables(*client_, qualified_filter); });
  }

  // The client library's buffer grows to the largest row that it has read, and never shrinks.
  bool IsReusable() override {
    return !client_->is_aborted() && net::IsSocketIdle(client_->socket()) &&
           client_->handle()->net.max_packet <= kMaxIdleBufferBytes;
  }

 private:
  // Runs `work` in a read-only transaction, then resets the server-side session state.
  template <class Work>
  std::invoke_result_t<Work> RunReadOnly(const Context& context, const CallOptions& options,
                                         Work work) {
    client_->SetContext(context);
    client_->SetMaxRowBytes(options.max_row_bytes);
    const ScopeExit clear_context([&] { client_->SetContext({}); });
    const std::string setup =
        profile_.BuildSetupStatement(context, options.select_limit).append(options.comment);
    if (auto setup_result = client_->ExecuteQuery(setup); !setup_result) {
      // The server's default time zone has changed. A new session loads the new zone.
      if (mysql_errno(client_->handle()) == ER_UNKNOWN_TIME_ZONE) client_->AbortConnection();
      setup_result.error().retryable = client_->is_aborted() && context.CheckActive();
      return std::unexpected(std::move(setup_result).error());
    }
    auto outcome = work();
    const Context cleanup_context = Context().WithTimeout(kCleanupTimeout);
    if (!client_->is_aborted()) {
      // The reset rolls back the transaction, and clears locks, variables and session settings.
      client_->SetContext(cleanup_context);
      if (mysql_reset_connection(client_->handle()) != 0) client_->AbortConnection();
    } else if (outcome || outcome.error().code != code::kUnreachable) {
      // The server detects a closed connection only when it next sends rows, so kill the query.
      if (const auto kill_result = KillConnection(cleanup_context); !kill_result) {
        LogMessage(
            Format("Could not kill a query on {}: {}", config_.name, kill_result.error().code));
      }
    }
    return outcome;
  }

  Result<> KillConnection(const Context& context) {
    const auto control_client = TRY(Client::Open(config_, route_, context));
    // Behind a load balancer, the same connection id on another server belongs to another client.
    if (TRY(ServerProfile::Load(*control_client, "", kUtcZone)).server_identity !=
        profile_.server_identity) {
      return MakeError(code::kUnreachable, "The connection for KILL reached a different server.");
    }
    // KILL fails if the connection has already ended, which is harmless.
    std::ignore = control_client->ExecuteQuery("KILL " + profile_.connection_id);
    return {};
  }

  ConnectionConfig config_;
  Route route_;
  std::unique_ptr<Client> client_;
  ServerProfile profile_;
};

Result<std::unique_ptr<DatabaseSession>> OpenSession(const ConnectionConfig& config,
                                                     const Context& parent_context) {
  const Context context = WithConnectTimeout(config, parent_context);
  Route route = TRY(Route::Resolve(config, context));
  auto client = TRY(Client::Open(config, route, context));
  ServerProfile profile = TRY(
      ServerProfile::Load(*client, config.GetSetting("collation"), config.GetSetting("time_zone")));
  return std::make_unique<MysqlSession>(config, std::move(route), std::move(client),
                                        std::move(profile));
}

}  // namespace

std::vector<ConnectorSpec> Declare() {
  static constexpr std::string_view kSyntax =
#include "connectors/mysql/SYNTAX.md.inc"
      ;
  std::vector<Setting> connector_settings = {
      {.name = "database",
       .label = "Database",
       .help = "The database that unqualified names refer to.",
       .required = true},
      {.name = "user",
       .label = "User",
       .help = "The user to log in as, preferably with only SELECT.",
       .required = true},
      {.name = "password",
       .label = "Password",
       .help = "The user's password.",
       .kind = SettingKind::kSecret},
      {.name = "collation",
       .label = "Collation",
       .help = "The utf8mb4 collation of text in queries. Defaults to the database's.",
       .group = "Advanced"},
      {.name = "time_zone",
       .label = "Time zone",
       .help = "The session time zone, such as +09:00 or Europe/Berlin. Defaults to the server's.",
       .group = "Advanced"}};
  return {{.type = "mysql",
           .label = "MySQL",
           .aliases = {"mariadb"},
           .keywords = {"maria", "percona", "aurora"},
           .url_schemes = {"mysql", "mariadb"},
           .settings = BuildNetworkSettings(3306, std::move(connector_settings)),
           .dialect = &kDialect,
           .syntax = kSyntax,
           .open = OpenSession,
           .prepare = PrepareNetworkSettings}};
}

}  // namespace penstock::connectors::mysql
