#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "connector_api/statement.h"
#include "connectors/bigquery/dialect.h"
#include "connectors/bigquery/job.h"
#include "connectors/bigquery/types.h"
#include "http_client/information_schema.h"
#include "http_client/oauth.h"
#include "http_client/ordered_fetch.h"
#include "http_client/settings.h"
#include "sql/explain.h"

namespace penstock::connectors::bigquery {
namespace {

constexpr size_t kParallelLookups = 8;
constexpr std::string_view kSyntax =
#include "connectors/bigquery/SYNTAX.md.inc"
    ;

// Parses "project.dataset", or "dataset", which is in `default_project`.
Dataset ParseDataset(const std::string& text, const std::string& default_project) {
  const size_t dot = text.rfind('.');
  if (dot == std::string::npos) return {default_project, text};
  return {text.substr(0, dot), text.substr(dot + 1)};
}

std::string BuildTablesPath(const Dataset& dataset) {
  return Format("/projects/{}/datasets/{}/tables", PercentEncode(dataset.project),
                PercentEncode(dataset.name));
}

void AddTableDetails(const Json& resource, TableInfo& table) {
  table.comment = GetString(resource, "description");
  if (table.kind != "view") table.row_estimate = ParseNumber(GetString(resource, "numRows"));
  const Json& constraints = GetMember(resource, "tableConstraints");
  const std::vector<std::string> primary_key =
      GetStrings(GetMember(constraints, "primaryKey"), "columns");
  std::map<std::string, std::string> references;
  for (const Json& foreign_key : GetMember(constraints, "foreignKeys")) {
    const Json& referenced_table = GetMember(foreign_key, "referencedTable");
    for (const Json& pair : GetMember(foreign_key, "columnReferences")) {
      references[GetString(pair, "referencingColumn")] =
          Format("{}.{}.{}", GetString(referenced_table, "datasetId"),
                 GetString(referenced_table, "tableId"), GetString(pair, "referencedColumn"));
    }
  }
  for (const Json& field : GetMember(GetMember(resource, "schema"), "fields")) {
    const std::string name = GetString(field, "name");
    const std::string mode = GetString(field, "mode");
    table.columns.push_back({.name = name,
                             .type = FormatDeclaredType(field),
                             .nullable = mode != "REQUIRED" && mode != "REPEATED",
                             .primary_key = ContainsString(primary_key, name),
                             .references = references[name],
                             .comment = GetString(field, "description")});
  }
}

class BigQuerySession final : public DatabaseSession {
 public:
  BigQuerySession(http_client::ServiceConfig service, JobSettings settings, std::string email)
      : client_(std::move(service)), settings_(std::move(settings)), email_(std::move(email)) {}

  Result<ConnectionTestResult> TestConnection(const Context& context) override {
    TRY(SubmitDryRun(client_, settings_, {.text = "SELECT 1"}, context));
    ConnectionTestResult result{.message = Format("Connected to the BigQuery project {} as {}.",
                                                  settings_.project, email_)};
    if (settings_.maximum_bytes_billed == 0) {
      result.warnings.emplace_back("maximum_bytes_billed is 0, so a query's cost has no limit.");
    }
    return result;
  }

  Result<QueryOutcome> Query(const QueryRequest& request, BatchSink& sink,
                             const Context& context) override {
    sql::Statement statement = TRY(BindAndGuardStatement(request, kDialect));
    QueryOutcome outcome = TRY(sql::RemoveExplain(statement.text, kDialect)
                                   ? ExplainJob(client_, settings_, statement, sink, context)
                                   : RunJob(client_, settings_, statement, request, sink, context));
    std::ranges::move(statement.warnings, std::back_inserter(outcome.warnings));
    return outcome;
  }

  Result<std::vector<std::string>> ListDatabases(const Context& context) override {
    std::vector<std::string> names;
    TRY(ListResources(Format("/projects/{}/datasets", PercentEncode(settings_.project)), "datasets",
                      context, [&](const Json& dataset) {
                        names.push_back(
                            GetString(GetMember(dataset, "datasetReference"), "datasetId"));
                      }));
    if (const Dataset& default_dataset = settings_.default_dataset;
        default_dataset.project != settings_.project) {
      names.push_back(default_dataset.project + "." + default_dataset.name);
    }
    return names;
  }

  // Uses the tables API, which is free, because each INFORMATION_SCHEMA query is billed.
  Result<std::vector<TableInfo>> ListTables(const TableFilter& filter,
                                            const Context& context) override {
    std::vector<TableInfo> tables;
    std::vector<std::string> paths;
    for (const Dataset& dataset : TRY(SelectDatasets(filter, context))) {
      Result<> list_result =
          ListResources(BuildTablesPath(dataset), "tables", context, [&](const Json& table) {
            const std::string name = GetString(GetMember(table, "tableReference"), "tableId");
            if (!http_client::MatchesTableFilter(filter, dataset.name, name)) return;
            tables.push_back({.schema = dataset.name,
                              .name = name,
                              .kind = ReplaceAll(ToLower(GetString(table, "type")), "_", " ")});
            paths.push_back(BuildTablesPath(dataset) + "/" + PercentEncode(name));
          });
      if (!list_result && list_result.error().code == code::kQueryFailed) {
        return MakeError(code::kNotFound, std::move(list_result.error().message),
                         {"List the datasets with `connection describe`."});
      }
      TRY(list_result);
    }
    if (!filter.with_columns) return tables;
    const auto create_request = [&](size_t index) {
      return http_client::Request{.url = paths[index]};
    };
    const auto handle_response = [&](size_t index,
                                     const http_client::Response& response) -> Result<bool> {
      AddTableDetails(TRY(client_.ParseResponse(response)), tables[index]);
      return true;
    };
    TRY(http_client::FetchInOrder(client_, paths.size(), kParallelLookups, create_request,
                                  handle_response, context));
    return tables;
  }

 private:
  Result<> ListResources(std::string path, std::string_view member, const Context& context,
                         const std::function<void(const Json&)>& visit) {
    const auto handle_page = [&](const Json& page) -> Result<bool> {
      std::ranges::for_each(GetMember(page, member), visit);
      return true;
    };
    return client_.ForEachPage({.url = std::move(path), .query = {{"maxResults", "1000"}}},
                               {"nextPageToken", "pageToken"}, handle_page, context);
  }

  Result<std::vector<Dataset>> SelectDatasets(const TableFilter& filter, const Context& context) {
    if (!filter.database.empty()) return {{ParseDataset(filter.database, settings_.project)}};
    if (!settings_.default_dataset.name.empty()) return {{settings_.default_dataset}};
    std::vector<Dataset> datasets;
    for (const std::string& name : TRY(ListDatabases(context)))
      datasets.push_back({settings_.project, name});
    return datasets;
  }

  http_client::Client client_;
  JobSettings settings_;
  std::string email_;
};

Result<std::unique_ptr<DatabaseSession>> OpenSession(const ConnectionConfig& config,
                                                     const Context& /*context*/) {
  http_client::GoogleServiceAccount account =
      TRY(http_client::CreateGoogleCredential(config, "https://www.googleapis.com/auth/bigquery"));
  const std::string project =
      http_client::GetSettingOrDefault(config, "project", account.project_id);
  return std::make_unique<BigQuerySession>(
      http_client::ServiceConfig{.name = std::string(kServiceName),
                                 .base_url = config.GetSetting("api_url"),
                                 .credential = std::move(account.credential),
                                 .is_transient = IsTransient,
                                 .refine_error = RefineError},
      JobSettings{.project = project,
                  .location = config.GetSetting("location"),
                  .default_dataset = ParseDataset(config.GetSetting("dataset"), project),
                  .maximum_bytes_billed = config.GetInteger("maximum_bytes_billed")},
      std::move(account.email));
}

Result<std::vector<std::string>> PrepareSettings(StringMap& settings, const Context& context) {
  const int64_t max_bytes =
      ConnectionConfig{.settings = settings}.GetInteger("maximum_bytes_billed");
  if (max_bytes < 0) {
    return MakeError(code::kInvalidSettings,
                     Format("maximum_bytes_billed cannot be negative, but is {}.", max_bytes),
                     {"Set it to a number of bytes, or to 0 for no limit."});
  }
  return http_client::ValidateEndpoints(settings, context);
}

}  // namespace

std::vector<ConnectorSpec> Declare() {
  std::vector<Setting> settings = {
      http_client::MakeServiceAccountKeySetting("The text of its JSON key file."),
      {.name = "project",
       .label = "Project",
       .help = "The project that runs queries and is billed. Defaults to the key's project."},
      {.name = "dataset",
       .label = "Dataset",
       .help = "The default dataset for unqualified table names: dataset, or project.dataset."},
      {.name = "location",
       .label = "Location",
       .help = "The job location, such as EU or us-east1. Defaults to the tables' location."},
      {.name = "maximum_bytes_billed",
       .label = "Maximum bytes billed",
       .help = "A query that would bill more bytes fails, free of charge. 0 disables the limit.",
       .kind = SettingKind::kInteger,
       .default_value = std::to_string(int64_t{10} << 30),
       .group = "Limits"},
      http_client::MakeEndpointSetting("api_url", "API URL",
                                       "https://bigquery.googleapis.com/bigquery/v2"),
      http_client::MakeEndpointSetting("token_url", "Token URL", http_client::kGoogleTokenUrl)};
  return {{.type = "bigquery",
           .label = "BigQuery",
           .aliases = {"big_query", "bq"},
           .keywords = {"warehouse"},
           .settings = std::move(settings),
           .dialect = &kDialect,
           .syntax = kSyntax,
           .open = OpenSession,
           .prepare = PrepareSettings}};
}

}  // namespace penstock::connectors::bigquery
