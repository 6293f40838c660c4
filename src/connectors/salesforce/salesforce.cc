#include <algorithm>

#include "base/format.h"
#include "base/handle.h"
#include "base/text.h"
#include "connector_api/statement.h"
#include "connectors/salesforce/dialect.h"
#include "connectors/salesforce/plans.h"
#include "connectors/salesforce/records.h"
#include "http_client/information_schema.h"
#include "http_client/oauth.h"
#include "http_client/settings.h"
#include "sql/explain.h"

namespace penstock::connectors::salesforce {
namespace {

constexpr std::string_view kSyntax =
#include "connectors/salesforce/SYNTAX.md.inc"
    ;

// An org has no databases, but `connection describe` requires a database name.
constexpr const char* kDatabase = "salesforce";

class SalesforceSession final : public DatabaseSession {
 public:
  SalesforceSession(http_client::ServiceConfig service, std::string_view version)
      : org_(std::move(service), version) {}

  Result<ConnectionTestResult> TestConnection(const Context& context) override {
    const size_t object_count = TRY(ListTables({}, context)).size();
    ConnectionTestResult result{
        .message =
            Format("Connected to Salesforce, where {} objects can be queried.", object_count)};
    if (!org_.usage().empty()) result.message += Format(" API calls today: {}.", org_.usage());
    return result;
  }

  Result<QueryOutcome> Query(const QueryRequest& request, BatchSink& sink,
                             const Context& context) override {
    sql::Statement statement = TRY(BindAndGuardStatement(request, kDialect));
    if (!statement.values.empty()) {
      return MakeError(code::kInvalidInput,
                       "SOQL has no positional parameters, so `params` cannot be an array.",
                       {"Write {{ name }} in the query, and pass an object."});
    }
    const bool is_explain = sql::RemoveExplain(statement.text, kDialect);
    const Soql soql = TRY(ParseSoql(statement.text));
    org_.SetRunId(request.run_id);
    const ScopeExit clear_run_id([&] { org_.SetRunId(""); });
    const auto read_rows = is_explain ? ReadPlans : ReadRecords;
    QueryOutcome outcome{.warnings = TRY(read_rows(org_, soql, sink, request.row_limit, context))};
    std::ranges::move(statement.warnings, std::back_inserter(outcome.warnings));
    if (!org_.usage().empty()) outcome.fields["api_usage"] = org_.usage();
    return outcome;
  }

  Result<std::vector<std::string>> ListDatabases(const Context& /*context*/) override {
    return std::vector<std::string>{kDatabase};
  }

  Result<std::vector<TableInfo>> ListTables(const TableFilter& filter,
                                            const Context& context) override {
    TRY(http_client::ResolveDatabase(filter, kDatabase, {kDatabase}));
    const Json response = TRY(org_.GetJson(org_.BuildPath("sobjects"), context));
    std::vector<TableInfo> tables;
    std::vector<std::string> names;
    for (const Json& object : GetMember(response, "sobjects")) {
      const std::string name = GetString(object, "name");
      if (!GetBool(object, "queryable") || !http_client::MatchesTableFilter(filter, "", name))
        continue;
      tables.push_back({.name = name, .kind = "object", .comment = GetString(object, "label")});
      names.push_back(name);
    }
    if (!filter.with_columns) return tables;
    std::vector<Object> objects = TRY(org_.DescribeObjects(names, context));
    for (size_t index = 0; index < tables.size(); ++index) {
      for (ObjectField& field : objects[index].fields) {
        tables[index].columns.push_back(std::move(field.column));
      }
    }
    return tables;
  }

 private:
  Org org_;
};

OAuthEndpoints GetEndpoints(const ConnectionConfig& config) {
  std::string login = config.GetSetting("login_url");
  if (login.ends_with('/')) login.pop_back();
  return {.authorize_url = http_client::GetSettingOrDefault(config, "authorize_url",
                                                            login + "/services/oauth2/authorize"),
          .token_url = http_client::GetSettingOrDefault(config, "token_url",
                                                        login + "/services/oauth2/token"),
          .scope = "api refresh_token"};
}

std::optional<OAuthEndpoints> FindOAuthEndpoints(const ConnectionConfig& config) {
  if (config.GetSetting("auth") == "client_credentials") return std::nullopt;
  return GetEndpoints(config);
}

Result<std::unique_ptr<DatabaseSession>> OpenSession(const ConnectionConfig& config,
                                                     const Context& /*context*/) {
  auto credential =
      TRY(http_client::CreateUserOrClientCredential(config, GetEndpoints(config), ""));
  return std::make_unique<SalesforceSession>(
      http_client::ServiceConfig{.name = std::string(kServiceName),
                                 .base_url = config.GetSetting("instance_url"),
                                 .credential = std::move(credential),
                                 .refine_error = RefineError},
      config.GetSetting("api_version"));
}

}  // namespace

std::vector<ConnectorSpec> Declare() {
  std::vector<Setting> settings = {
      {.name = "login_url",
       .label = "My Domain URL",
       .help = "Such as https://example.my.salesforce.com. A sandbox has a separate URL.",
       .default_value = "https://login.salesforce.com"},
      http_client::MakeAuthSetting("client_credentials")};
  std::ranges::move(http_client::MakeOAuthSettings("external client app"),
                    std::back_inserter(settings));
  settings.insert(settings.end(),
                  {{.name = "api_version",
                    .label = "API version",
                    .help = "Newer objects and fields need a newer version.",
                    .default_value = "63.0",
                    .group = "Advanced"},
                   http_client::MakeEndpointSetting("authorize_url", "Authorize URL", ""),
                   http_client::MakeEndpointSetting("token_url", "Token URL", ""),
                   http_client::MakeEndpointSetting("instance_url", "Instance URL", "")});
  return {{.type = "salesforce",
           .label = "Salesforce",
           .aliases = {"sfdc"},
           .keywords = {"crm", "soql"},
           .settings = std::move(settings),
           .dialect = &kDialect,
           .syntax = kSyntax,
           .open = OpenSession,
           .prepare = http_client::ValidateEndpoints,
           .oauth = FindOAuthEndpoints}};
}

}  // namespace penstock::connectors::salesforce
