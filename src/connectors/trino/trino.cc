#include "base/format.h"
#include "base/handle.h"
#include "base/text.h"
#include "connector_api/network.h"
#include "connector_api/run_tag.h"
#include "connector_api/statement.h"
#include "connectors/trino/dialect.h"
#include "connectors/trino/types.h"
#include "crypto/digest.h"
#include "http_client/client.h"
#include "http_client/information_schema.h"

namespace penstock::connectors::trino {
namespace {

constexpr std::string_view kServiceName = "Trino";
constexpr size_t kMaxPageBytes = 256 << 20;
constexpr std::string_view kSyntax =
#include "connectors/trino/SYNTAX.md.inc"
    ;

std::unexpected<Error> MakeQueryError(const Json& error) {
  const std::string name = GetString(error, "errorName");
  const std::string message = Format("{} ({})", GetString(error, "message"), name);
  if (name == "READ_ONLY_VIOLATION") {
    return MakeError(code::kReadOnlyViolation, message, {"Send one statement that only reads."});
  }
  if (name == "EXCEEDED_TIME_LIMIT") {
    return MakeError(code::kTimeout, message, {"Narrow the query, or increase the timeout."});
  }
  return MakeError(code::kQueryFailed, message,
                   {GetString(error, "errorType") == "USER_ERROR"
                        ? "Correct the query. `connection describe` lists the tables and columns."
                        : "Try again later, or narrow the query."});
}

// Trino rejects a final semicolon, and accepts parameter values only through EXECUTE IMMEDIATE.
Result<std::string> BuildStatementText(const sql::Statement& statement) {
  std::string text = statement.text;
  for (const sql::Token& token : TRY(sql::Lex(statement.text, kDialect))) {
    if (token.Is(";")) text[token.text.begin() - statement.text.data()] = ' ';
  }
  if (statement.values.empty()) return text;
  std::vector<std::string> literals;
  for (const sql::Value& value : statement.values) {
    literals.push_back(TRY(sql::FormatLiteral(value, kDialect)));
  }
  return Format("EXECUTE IMMEDIATE {} USING {}", sql::QuoteString(text, kDialect),
                JoinStrings(literals, ", "));
}

class TrinoSession final : public DatabaseSession {
 public:
  TrinoSession(const ConnectionConfig& config, Route route, http_client::ServiceConfig service,
               bool is_encrypted)
      : catalog_(ToLower(config.GetSetting("catalog"))),
        limits_run_time_(config.GetBool("server_time_limit")),
        is_encrypted_(is_encrypted),
        route_(std::move(route)),
        client_(std::move(service)) {}

  // A tunnel may have closed undetected, and reopening it is cheap compared with a query.
  bool IsReusable() override { return !route_.tunnel; }

  Result<ConnectionTestResult> TestConnection(const Context& context) override {
    const http_client::TextRows identity =
        TRY(QueryTextRows("SELECT version() AS version, current_user AS name", context));
    if (!catalog_.empty())
      TRY(http_client::ResolveDatabase({}, catalog_, TRY(ListDatabases(context))));
    return ConnectionTestResult{.message =
                                    Format("Connected to Trino {} as {}{}.",
                                           JoinStrings(identity.GetColumnCells("version"), ""),
                                           JoinStrings(identity.GetColumnCells("name"), ""),
                                           route_.DescribeTransport(is_encrypted_))};
  }

  Result<QueryOutcome> Query(const QueryRequest& request, BatchSink& sink,
                             const Context& context) override {
    sql::Statement statement = TRY(BindAndGuardStatement(request, kDialect));
    const std::string text = TRY(BuildStatementText(statement));

    run_id_ = request.run_id;
    transaction_id_ = "NONE";
    const ScopeExit roll_back([this] {
      if (transaction_id_ != "NONE")
        std::ignore = RunStatement("ROLLBACK", nullptr, http_client::MakeCleanupContext());
      transaction_id_.clear();
      run_id_.clear();
    });
    TRY(RunStatement("START TRANSACTION READ ONLY", nullptr, context));
    if (transaction_id_ == "NONE")
      return http_client::MakeBadReplyError(kServiceName, "started no read-only transaction");

    http_client::RowWriter writer(kServiceName, http_client::RowLayout::kArrays, sink,
                                  request.row_limit, context);
    const std::string id = TRY(RunStatement(text, &writer, context));
    std::ranges::move(TRY(writer.Finish()), std::back_inserter(statement.warnings));
    return QueryOutcome{.warnings = std::move(statement.warnings), .fields = {{"query_id", id}}};
  }

  Result<std::vector<std::string>> ListDatabases(const Context& context) override {
    return TRY(QueryTextRows("SHOW CATALOGS", context)).GetColumnCells("catalog");
  }

  Result<std::vector<TableInfo>> ListTables(const TableFilter& filter,
                                            const Context& context) override {
    const std::string catalog =
        TRY(http_client::ResolveDatabase(filter, catalog_, TRY(ListDatabases(context))));
    const std::string name = sql::QuoteName(catalog, kDialect);
    const std::string condition = http_client::BuildTableCondition(filter, kDialect);
    const http_client::TextRows tables =
        TRY(QueryTextRows(Format(R"(
        SELECT table_schema, table_name, comment,
               IF(materialized, 'materialized view', table_type) AS table_type
        FROM {0}.information_schema.tables
        LEFT JOIN (SELECT schema_name AS table_schema, table_name, comment
                   FROM system.metadata.table_comments WHERE catalog_name = {1})
          USING (table_schema, table_name)
        LEFT JOIN (SELECT schema_name AS table_schema, name AS table_name, true AS materialized
                   FROM system.metadata.materialized_views WHERE catalog_name = {1})
          USING (table_schema, table_name)
        WHERE {2})",
                                 name, sql::QuoteString(catalog, kDialect), condition),
                          context));
    if (!filter.with_columns) return http_client::BuildTableInfos(filter, tables, {});
    const http_client::TextRows columns = TRY(QueryTextRows(Format(R"(
        SELECT table_schema, table_name, column_name, data_type, is_nullable, comment
        FROM {}.information_schema.columns WHERE {} ORDER BY ordinal_position)",
                                                                   name, condition),
                                                            context));
    return http_client::BuildTableInfos(filter, tables, columns);
  }

 private:
  Result<http_client::TextRows> QueryTextRows(const std::string& text, const Context& context) {
    http_client::TextRows rows;
    http_client::RowWriter writer(kServiceName, http_client::RowLayout::kArrays, rows, std::nullopt,
                                  context);
    TRY(RunStatement(text, &writer, context));
    TRY(writer.Finish());
    return rows;
  }

  // A statement starts only when its first `nextUri` is fetched, so a resubmitted one runs once.
  http_client::Request BuildSubmitRequest(const std::string& text, bool has_rows,
                                          const Context& context) const {
    http_client::Request request{.method = "POST",
                                 .url = "/v1/statement",
                                 .body = text,
                                 .content_type = "text/plain; charset=utf-8"};
    if (!transaction_id_.empty())
      request.headers.emplace_back("X-Trino-Transaction-Id", transaction_id_);
    if (!run_id_.empty())
      request.headers.emplace_back("X-Trino-Client-Tags", FormatRunTag(run_id_));
    if (has_rows && limits_run_time_ && context.deadline != Clock::time_point::max()) {
      request.headers.emplace_back(
          "X-Trino-Session",
          Format("query_max_run_time={}ms", context.GetRemainingTime().count() + 1000));
    }
    return request;
  }

  // Polls a statement until it completes, and returns its id. An unfinished statement is cancelled.
  Result<std::string> RunStatement(const std::string& text, http_client::RowWriter* writer,
                                   const Context& context) {
    std::string next_uri;
    const ScopeExit cancel([&] {
      if (next_uri.empty()) return;
      std::ignore = client_.SendRequest({.method = "DELETE", .url = next_uri},
                                        http_client::MakeCleanupContext());
    });
    http_client::JsonPage parser;
    http_client::PaginationGuard guard;
    for (http_client::Request request = BuildSubmitRequest(text, writer != nullptr, context);;) {
      http_client::Response response = TRY(client_.FetchResponse(request, context));
      if (std::string id = response.GetHeader("x-trino-started-transaction-id"); !id.empty()) {
        transaction_id_ = std::move(id);
      }
      const http_client::Node& page = *TRY(parser.Parse(std::move(response.body), kServiceName));
      if (page["id"].is_null())
        return http_client::MakeBadReplyError(kServiceName,
                                              "sent a result page without a query `id`");
      next_uri = page["nextUri"].text();
      if (!page["error"].is_null()) return MakeQueryError(page["error"].ToJson());
      if (writer) TRY(AddPage(page, *writer));
      if (next_uri.empty() || (writer && writer->has_columns() && writer->is_full())) {
        return std::string(page["id"].text());
      }
      TRY(guard.RecordPageToken(kServiceName, next_uri));
      request = {.url = next_uri, .max_bytes = kMaxPageBytes};
    }
  }

  static Result<> AddPage(const http_client::Node& page, http_client::RowWriter& writer) {
    if (!writer.has_columns()) {
      for (const Json& column : page["columns"].ToJson()) {
        writer.AddColumn(GetString(column, "name"),
                         GetWireType(GetMember(column, "typeSignature")));
      }
    }
    return writer.AddRows(page["data"]);
  }

  std::string catalog_;
  bool limits_run_time_;
  bool is_encrypted_;
  Route route_;
  http_client::Client client_;
  std::string transaction_id_;  // "NONE" while one is being started.
  std::string run_id_;          // The run id of the current query.
};

// Opens a test connection, which reports the failing step and resolves the TLS mode `prefer`.
Result<bool> DetectTls(const Route& route, const Context& context) {
  net::Stream stream(std::move(TRY(route.Connect(context)).socket));
  if (route.tls.mode == net::TlsMode::kDisable) return false;
  const Result<> handshake = stream.StartTls(route.tls, context);
  if (!handshake && route.tls.mode == net::TlsMode::kPrefer && context.CheckActive()) return false;
  return handshake.transform([] { return true; });
}

std::shared_ptr<http_client::Credential> CreateCredential(const ConnectionConfig& config) {
  http_client::Token token{.value = std::string(TrimWhitespace(config.GetSecret("access_token")))};
  if (const std::string& password = config.GetSecret("password"); !password.empty()) {
    token = {.value = EncodeBase64(config.GetSetting("user") + ":" + password), .scheme = "Basic"};
  }
  return token.value.empty() ? nullptr
                             : std::make_shared<http_client::Credential>(std::move(token));
}

Result<std::unique_ptr<DatabaseSession>> OpenSession(const ConnectionConfig& config,
                                                     const Context& context) {
  const Context connect_context = WithConnectTimeout(config, context);
  Route route = TRY(Route::Resolve(config, connect_context));
  const bool is_encrypted = TRY(DetectTls(route, connect_context));
  http_client::ServiceConfig service{
      .name = std::string(kServiceName),
      .base_url = Format("{}://{}", is_encrypted ? "https" : "http",
                         net::FormatHostPort(config.GetSetting("host"), config.GetInteger("port"))),
      .credential = CreateCredential(config),
      .headers = {{"X-Trino-User", config.GetSetting("user")},
                  {"X-Trino-Source", "penstock"},
                  // Without this capability, times are rounded to milliseconds.
                  {"X-Trino-Client-Capabilities", "PARAMETRIC_DATETIME"}},
      .transport_options = {.tls = route.tls},
      .allow_plain_http = true};
  if (route.tunnel)
    service.transport_options.connect_to = net::FormatHostPort(route.addresses.front(), route.port);
  for (const auto& [key, header] : {std::pair{"catalog", "X-Trino-Catalog"},
                                    {"schema", "X-Trino-Schema"},
                                    {"time_zone", "X-Trino-Time-Zone"}}) {
    if (!config.GetSetting(key).empty())
      service.headers.emplace_back(header, config.GetSetting(key));
  }
  return std::make_unique<TrinoSession>(config, std::move(route), std::move(service), is_encrypted);
}

Result<std::vector<std::string>> PrepareSettings(StringMap& settings, const Context& context) {
  const ConnectionConfig config{.settings = settings};
  if (!config.GetSetting("schema").empty() && config.GetSetting("catalog").empty()) {
    return MakeError(code::kInvalidSettings, "schema is set, so catalog is required.",
                     {"Set catalog, or clear schema."});
  }
  if (const std::string& time_zone = config.GetSetting("time_zone");
      !IsAlphanumeric(time_zone, "+-:/_")) {
    return MakeError(code::kInvalidSettings,
                     Format("time_zone must be a name or an offset, but is \"{}\".",
                            EscapeControlCharacters(TruncateUtf8(time_zone, 64))),
                     {"Set it to a value such as Europe/Berlin or +09:00."});
  }
  return PrepareNetworkSettings(settings, context);
}

}  // namespace

std::vector<ConnectorSpec> Declare() {
  std::vector<Setting> connector_settings = {
      {.name = "user", .label = "User", .help = "The user to query as.", .required = true},
      {.name = "catalog", .label = "Catalog", .help = "The default catalog for unqualified names."},
      {.name = "schema", .label = "Schema", .help = "The default schema for unqualified names."},
      {.name = "password",
       .label = "Password",
       .help = "Leave it empty if the cluster requires no password.",
       .kind = SettingKind::kSecret},
      {.name = "access_token",
       .label = "Access token",
       .help = "A JWT, used instead of a password.",
       .kind = SettingKind::kSecret},
      {.name = "time_zone",
       .label = "Time zone",
       .help = "The session time zone, such as Europe/Berlin. Defaults to the coordinator's.",
       .group = "Advanced"},
      {.name = "server_time_limit",
       .label = "Set the timeout on the cluster",
       .help = "Sends each call's timeout as query_max_run_time. Disable it if the user may not "
               "set that property.",
       .kind = SettingKind::kBoolean,
       .default_value = "true",
       .group = "Advanced"}};
  return {{.type = "trino",
           .label = "Trino",
           .keywords = {"starburst", "presto", "iceberg", "hive", "lakehouse"},
           .settings = BuildNetworkSettings(443, std::move(connector_settings)),
           .dialect = &kDialect,
           .syntax = kSyntax,
           .open = OpenSession,
           .prepare = PrepareSettings}};
}

}  // namespace penstock::connectors::trino
