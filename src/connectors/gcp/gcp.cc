// The Google Cloud project connector. It uses Resource Manager and Cloud Asset Inventory.

#include "base/format.h"
#include "base/text.h"
#include "connector_api/cloud.h"
#include "http_client/client.h"
#include "http_client/oauth.h"
#include "http_client/settings.h"

namespace penstock::connectors::gcp {
namespace {

CloudResource ParseResource(const Json& item, const std::string& project) {
  const std::string id = GetString(item, "name");
  const std::string type = GetString(item, "assetType");
  const std::string name = GetString(item, "displayName");
  return {.account = project,
          .id = id,
          .name = name.empty() ? id.substr(id.rfind('/') + 1) : name,
          .service = type.substr(0, type.find('/')),
          .type = type,
          .region = GetString(item, "location"),
          .tags = GetMember(item, "labels")};
}

class GcpSession final : public CloudSession {
 public:
  GcpSession(const ConnectionConfig& config, const http_client::GoogleServiceAccount& account)
      : email_(account.email),
        project_(http_client::GetSettingOrDefault(config, "project_id", account.project_id)),
        projects_client_({.name = "Google Cloud Resource Manager",
                          .base_url = config.GetSetting("resource_manager_url"),
                          .credential = account.credential}),
        assets_client_({.name = "Google Cloud Asset Inventory",
                        .base_url = config.GetSetting("asset_url"),
                        .credential = account.credential}) {}

  Result<CloudIdentity> GetIdentity(const Context& context) override {
    CloudIdentity identity = {.account = project_, .principal = email_};
    const auto project =
        projects_client_.FetchJson({.url = "/v3/projects/" + PercentEncode(project_)}, context);
    if (project) {
      const std::string name = GetString(*project, "name");
      identity.details = {{"project_number", name.substr(name.rfind('/') + 1)},
                          {"project_name", GetString(*project, "displayName")},
                          {"state", GetString(*project, "state")}};
    } else if (project.error().code == code::kForbidden) {
      // The key is valid, since Google issued a token. Reading the project requires a separate
      // role.
      identity.details = {{"project_unreadable", project.error().message}};
    } else {
      return std::unexpected(project.error());
    }
    return identity;
  }

  Result<std::vector<std::string>> ListResources(
      const std::function<Result<>(const CloudResource&)>& visitor,
      const Context& context) override {
    const auto visit_page = [&](const Json& page) -> Result<bool> {
      for (const Json& item : GetMember(page, "results"))
        TRY(visitor(ParseResource(item, project_)));
      return true;
    };
    auto list_result = assets_client_.ForEachPage(
        {.url = Format("/v1/projects/{}:searchAllResources", PercentEncode(project_)),
         .query = {{"pageSize", "500"}}},
        {.token_field = "nextPageToken", .token_parameter = "pageToken"}, visit_page, context);
    if (!list_result && list_result.error().code == code::kForbidden) {
      list_result.error().next_actions = {
          "Enable the Cloud Asset API, and grant the service account the role "
          "roles/cloudasset.viewer on the project."};
    }
    TRY(list_result);
    return std::vector<std::string>{
        "Resource types that Cloud Asset Inventory cannot search are missing, and recent changes "
        "may not be indexed yet.",
        Format("Projects other than {} were not searched.", project_)};
  }

 private:
  std::string email_;
  std::string project_;
  http_client::Client projects_client_;
  http_client::Client assets_client_;
};

Result<std::unique_ptr<CloudSession>> OpenSession(const ConnectionConfig& config,
                                                  const Context& /*context*/) {
  return std::make_unique<GcpSession>(
      config, TRY(http_client::CreateGoogleCredential(
                  config, "https://www.googleapis.com/auth/cloud-platform")));
}

}  // namespace

std::vector<ConnectorSpec> Declare() {
  return {{
      .type = "gcp",
      .label = "Google Cloud project",
      .keywords = {"google cloud", "cloud asset"},
      .settings =
          {http_client::MakeServiceAccountKeySetting(
               "The contents of the JSON key file. The account requires roles/cloudasset.viewer."),
           {.name = "project_id",
            .label = "Project",
            .help = "The project to inventory. Default: the key's project."},
           http_client::MakeEndpointSetting("resource_manager_url", "Resource Manager URL",
                                            "https://cloudresourcemanager.googleapis.com"),
           http_client::MakeEndpointSetting("asset_url", "Cloud Asset URL",
                                            "https://cloudasset.googleapis.com"),
           http_client::MakeEndpointSetting("token_url", "Token URL",
                                            http_client::kGoogleTokenUrl)},
      .syntax =
#include "connectors/gcp/SYNTAX.md.inc"
          , .open = OpenSession, .prepare = http_client::ValidateEndpoints,
  }};
}

}  // namespace penstock::connectors::gcp
