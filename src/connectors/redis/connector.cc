#include "base/format.h"
#include "base/text.h"
#include "connectors/redis/command.h"
#include "connectors/redis/patterns.h"
#include "connectors/redis/query.h"

namespace penstock::connectors::redis {
namespace {

using net::ConnectStep;

constexpr const char* kClusterNodeWarning =
    "This server is one node of a cluster, and only that node's keys are visible.";

// Sets `next_actions` from the error code at the start of the server's message.
Error AddNextActions(Error error) {
  if (error.code != code::kQueryFailed) return error;
  const std::string& message = error.message;
  error.next_actions = {
      message.starts_with("WRONGTYPE") ? "Run TYPE on the key, and use a command for that type."
      : message.starts_with("NOPERM")  ? "Ask the connection's owner to extend the user's ACL."
      : message.starts_with("MOVED")   ? "The key is on another node: add a connection to it."
      : message.starts_with("LOADING") ? "Run it again when the server has loaded its data."
                                       : "Fix the command; SYNTAX.md lists the syntax of each."};
  return error;
}

class RedisSession : public DatabaseSession {
 public:
  RedisSession(const ConnectionConfig& config, Route route, std::unique_ptr<Client> client)
      : database_index_(std::to_string(config.GetInteger("database"))),
        user_(config.GetSetting("user")),
        route_(std::move(route)),
        client_(std::move(client)) {}

  Result<> Authenticate(const std::string& password, const Context& context) {
    if (!password.empty() || !user_.empty()) {
      Command auth = {"AUTH", password};
      if (!user_.empty()) auth.insert(auth.begin() + 1, user_);
      if (const auto reply = client_->SendRequest(auth, context); !reply)
        return MakeLoginError(reply.error());
    }
    // An ACL often denies INFO. That is not an error, since INFO only identifies the server.
    const auto info = client_->SendRequest({"INFO"}, context);
    if (!info && !info.error().message.starts_with("NOPERM") &&
        !info.error().message.starts_with("ERR unknown command")) {
      return MakeLoginError(info.error());
    }
    for (const auto& [section, name, value] : ParseInfo(info ? std::string_view(*info) : "")) {
      if (name == "redis_version") product_ = Format("Redis {}", value);
      if (name == "valkey_version") product_ = Format("Valkey {}", value);
      if (name == "cluster_enabled") is_clustered_ = value == "1";
    }
    if (database_index_ == "0") return {};
    const auto select_reply = client_->SendRequest({"SELECT", database_index_}, context);
    if (select_reply) return {};
    if (select_reply.error().code != code::kQueryFailed)
      return MakeLoginError(select_reply.error());
    return net::MakeStepError(ConnectStep::kDatabase, select_reply.error().message,
                              {"Check the index, and that the user's ACL has +select."});
  }

  Result<ConnectionTestResult> TestConnection(const Context& context) override {
    const std::string key_count =
        TRY(client_->SendRequest({"DBSIZE"}, context).transform_error(AddNextActions));
    ConnectionTestResult test_result{Format("Connected to {} as {}{}. Database {} has {} keys.",
                                            product_, user_.empty() ? "default" : user_,
                                            route_.DescribeTransport(client_->IsEncrypted()),
                                            database_index_, key_count)};
    if (is_clustered_) test_result.warnings.emplace_back(kClusterNodeWarning);
    return test_result;
  }

  Result<QueryOutcome> Query(const QueryRequest& request, BatchSink& sink,
                             const Context& context) override {
    const Command command = TRY(BuildCommand(request));
    client_->SetMaxValueBytes(GetMaxRowBytes(request));
    auto warnings = TRY(RunWithRetryHint(
        [&] { return RunCommand(*client_, command, request.row_limit, sink, context); }));
    if (is_clustered_ && (command[0] == "SCAN" || command[0] == "DBSIZE")) {
      warnings.emplace_back(kClusterNodeWarning);
    }
    return QueryOutcome{.warnings = std::move(warnings)};
  }

  Result<std::vector<std::string>> ListDatabases(const Context& /*context*/) override {
    return std::vector{database_index_};
  }

  Result<std::vector<TableInfo>> ListTables(const TableFilter& filter,
                                            const Context& context) override {
    const std::string schema = "db" + database_index_;
    if (!filter.database.empty() && filter.database != database_index_ &&
        filter.database != schema) {
      return MakeError(code::kNotFound,
                       Format("This connection reads only database {}.", database_index_),
                       {"Add a separate connection for another database."});
    }
    auto tables = TRY(RunWithRetryHint([&] { return SampleKeys(*client_, context); }));
    std::erase_if(tables, [&](const TableInfo& table) {
      return !filter.table.empty() && filter.table != table.name &&
             filter.table != schema + "." + table.name;
    });
    for (TableInfo& table : tables) {
      table.schema = schema;
      if (!filter.with_columns) table.columns.clear();
    }
    return tables;
  }

  bool IsReusable() override { return client_->IsIdle(); }

 private:
  // Marks a connection failure as retryable if no reply byte arrived. All commands are read-only,
  // so resending is safe.
  template <class Work>
  std::invoke_result_t<Work> RunWithRetryHint(Work work) {
    const uint64_t initial_bytes_received = client_->bytes_received();
    return work().transform_error([&](Error error) {
      error.retryable =
          error.code == code::kUnreachable && client_->bytes_received() == initial_bytes_received;
      return AddNextActions(std::move(error));
    });
  }

  std::unexpected<Error> MakeLoginError(const Error& error) const {
    if (error.code == code::kQueryFailed) {
      // Strips the arguments, which a server without the AUTH command echoes in its error.
      return net::MakeStepError(ConnectStep::kLogin,
                                error.message.substr(0, error.message.find(", with args")),
                                {"Check the password, and the user if the server has ACLs."});
    }
    if (error.code != code::kUnreachable) return net::WrapStepError(ConnectStep::kLogin, error);
    return net::MakeStepError(
        ConnectStep::kTls, error.message,
        {client_->IsEncrypted() ? "The server may require a client certificate: set tls_cert_file."
                                : "The port may accept only TLS: set tls to verify-full."});
  }

  std::string database_index_;
  std::string user_;
  std::string product_ = "Redis";
  bool is_clustered_ = false;
  Route route_;
  std::unique_ptr<Client> client_;
};

Result<std::unique_ptr<DatabaseSession>> OpenSession(const ConnectionConfig& config,
                                                     const Context& parent_context) {
  const Context context = WithConnectTimeout(config, parent_context);
  Route route = TRY(Route::Resolve(config, context));
  auto client = TRY(Client::Open(route, context));
  auto session = std::make_unique<RedisSession>(config, std::move(route), std::move(client));
  TRY(session->Authenticate(config.GetSecret("password"), context));
  return session;
}

}  // namespace

std::vector<ConnectorSpec> Declare() {
  static constexpr std::string_view kSyntax =
#include "connectors/redis/SYNTAX.md.inc"
      ;
  std::vector<Setting> settings = {
      {.name = "database",
       .label = "Database index",
       .help = "The index of the database to read.",
       .kind = SettingKind::kInteger,
       .default_value = "0"},
      {.name = "user", .label = "User", .help = "An ACL user name. Default: `default`."},
      {.name = "password",
       .label = "Password",
       .help = "The ACL user's password, or the server password.",
       .kind = SettingKind::kSecret}};
  return {{.type = "redis",
           .label = "Redis",
           .aliases = {"valkey"},
           .keywords = {"cache", "key value", "elasticache"},
           .url_schemes = {"redis", "rediss+tls"},
           // redis-cli reads redis://word@host as a password, and some libraries as a user.
           .is_lone_url_user_ambiguous = true,
           .settings = BuildNetworkSettings(6379, std::move(settings)),
           .syntax = kSyntax,
           .open = OpenSession,
           .prepare = PrepareNetworkSettings}};
}

}  // namespace penstock::connectors::redis
